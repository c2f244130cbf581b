"""The Choquet ensemble against voting, bagging and stacking, and beside the other estimators."""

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
from driftline import ChoquetEnsemble, FuzzyAssociativeClassifier, PrimaryValueClassifier

# The paper has the first two and Hypothyroid, which neither package carries.
TABLES = ("ionosphere", "iris", "wine", "wdbc", "pima", "vehicle", "segment")
CLASSIC_TABLES = ("iris", "wine", "wdbc")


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


def on_classic_tables(model: Any) -> list[object]:
    scores = [uci.accuracy(model, uci.load(name)) for name in CLASSIC_TABLES]
    return [f"`{type(model).__name__}`", *scores, sum(scores) / len(scores)]


def main() -> None:
    models = contenders()
    rows = ([name, *(uci.accuracy(model, uci.load(name)) for model in models.values())] for name in TABLES)
    print_table("Ensembles, 10-fold accuracy in percent", ["Table", *models], rows)
    header = ("Estimator", *CLASSIC_TABLES, "Mean")
    estimators = (ChoquetEnsemble(), FuzzyAssociativeClassifier(), PrimaryValueClassifier())
    print_table("The estimators, 10-fold accuracy in percent", header, map(on_classic_tables, estimators))
