"""The primary-value paper's accuracy table."""

from benchmarks.papers import uci
from benchmarks.reporting import print_table
from driftline import PrimaryValueClassifier

# By the paper's name: the table used here, and the paper's accuracy for PVOCLCC and for C4.5.
# Statlog Heart, with the same 13 features, stands in for Cleve. Neither package carries Auto.
PAPER = {
    "Austral": ("australian", 88.2, 84.7),
    "Breast": ("wisconsin", 96.8, 95.0),
    "Cleve": ("heart", 82.8, 78.2),
    "Crx": ("crx", 85.4, 84.9),
    "Diabete": ("pima", 76.7, 74.2),
    "German": ("german", 75.0, 72.3),
    "Glass": ("glass", 65.0, 68.7),
    "Iris": ("iris", 97.4, 95.3),
    "Wine": ("wine", 98.0, 92.7),
}


def compare(name: str) -> list[object]:
    table, paper, paper_tree = PAPER[name]
    data = uci.load(table)
    # Glass has a class of nine rows.
    folds = 9 if table == "glass" else 10
    ours = uci.accuracy(PrimaryValueClassifier(), data, folds)
    return [name, data.size, ours, paper, ours - paper, paper_tree]


def main() -> None:
    header = ("Table", "Size", "Here", "Paper", "Difference", "Paper's C4.5")
    print_table("Primary values, 10-fold accuracy in percent", header, map(compare, PAPER))
