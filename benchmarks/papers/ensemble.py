"""The Choquet ensemble against voting, bagging and stacking."""

from typing import Any

from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.papers import uci
from benchmarks.reporting import print_table
from driftline import ChoquetEnsemble

# The paper has the first two and Hypothyroid, which neither package carries.
TABLES = ("ionosphere", "iris", "wine", "wdbc", "pima", "vehicle", "segment")


def contenders() -> dict[str, Any]:
    """The paper does not name its members, so voting and stacking get kinds like the ensemble's own."""
    members = [
        ("bayes", GaussianNB()),
        ("linear", make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))),
        ("neighbours", make_pipeline(StandardScaler(), KNeighborsClassifier())),
        ("tree", DecisionTreeClassifier(random_state=0)),
    ]
    return {
        "Choquet, learned measure": ChoquetEnsemble(),
        "Choquet, accuracies": ChoquetEnsemble(measure="accuracy"),
        "Voting": VotingClassifier(members, voting="soft"),
        "Bagging": BaggingClassifier(random_state=0),
        "Stacking": StackingClassifier(members, LogisticRegression(max_iter=1000)),
    }


def main() -> None:
    models = contenders()
    rows = ([name, *(uci.accuracy(model, uci.load(name)) for model in models.values())] for name in TABLES)
    print_table("Ensembles, 10-fold accuracy in percent", ["Table", *models], rows)
