"""Incremental against batch FAC: accuracy, time and rule count."""

import numpy as np
from sklearn.model_selection import KFold

from benchmarks.papers import uci
from benchmarks.papers.measuring import timed_fit, timed_update
from benchmarks.reporting import print_table
from driftline import FuzzyAssociativeClassifier

# The paper's text names Breast (Wisconsin), Heart and Pima; its fourth table is lost with its figures.
PAPER_TABLES = ("wisconsin", "heart", "pima")
LARGER_TABLES = ("phoneme", "satimage", "ring", "twonorm", "penbased", "magic", "letter")
_FOLDS = 6
_HEADER = (
    "Table",
    "Size",
    "Batch %",
    "Incremental %",
    "Batch ms",
    "Incremental ms",
    "Speed-up",
    "Rules",
    "Inherited %",
)


def compare(name: str, new_share: float, model: FuzzyAssociativeClassifier) -> list[object]:
    data, folds = uci.load(name), []
    for seed, (train, test) in enumerate(KFold(_FOLDS).split(data.labels)):
        model.set_params(random_state=seed)
        runs = timed_fit(model, data.take(train)), timed_update(model, data.take(train), new_share)
        frequent = runs[1].model.miner_.frequent
        folds.append(
            [
                *(100 * run.model.score(*data.take(test)) for run in runs),
                *(1000 * run.seconds for run in runs),
                *(len(run.model.rules_) for run in runs),
                100 * frequent.inherited / len(frequent.keys),
            ]
        )
    *accuracies, batch_time, update_time, batch_rules, update_rules, inherited = np.mean(folds, axis=0)
    rules = f"{batch_rules:.0f}, {update_rules:.0f}"
    return [name, data.size, *accuracies, batch_time, update_time, batch_time / update_time, rules, inherited]


def main() -> None:
    print_table(
        "FAC, with a tenth of the rows new",
        _HEADER,
        (compare(name, 0.1, FuzzyAssociativeClassifier()) for name in PAPER_TABLES + LARGER_TABLES),
    )
    print_table(
        "FAC as in the paper: two fifths new, and the paper's pruning alone",
        _HEADER,
        (compare(name, 0.4, FuzzyAssociativeClassifier(extra_rules=0)) for name in PAPER_TABLES),
    )
