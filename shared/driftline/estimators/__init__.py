"""The pipeline's models as scikit-learn estimators. All take data frames with text columns and gaps."""

from driftline.estimators.ensemble import ChoquetEnsemble
from driftline.estimators.primary_values import PrimaryValueClassifier
from driftline.estimators.reducer import FuzzyRoughReducer
from driftline.estimators.rules import FuzzyAssociativeClassifier

__all__ = ["ChoquetEnsemble", "FuzzyAssociativeClassifier", "FuzzyRoughReducer", "PrimaryValueClassifier"]
