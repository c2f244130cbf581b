import doctest
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from driftline.estimators import (
    ChoquetEnsemble,
    FuzzyAssociativeClassifier,
    FuzzyRoughReducer,
    PrimaryValueClassifier,
    ensemble,
    primary_values,
    reducer,
    rules,
)

CLASSIFIERS = [ChoquetEnsemble, FuzzyAssociativeClassifier, PrimaryValueClassifier]


def customers(seed, size=600):
    """A frame with every common type of column, each with gaps, and a label that follows `plan`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "plan": random.choice(["free", "team", "firm"], size),
            "spend": random.random(size),
            "seats": pd.array(random.integers(9, size=size), "Int64"),
            "region": pd.Categorical(random.integers(4, size=size)),
            "trial": pd.array(random.random(size) < 0.5, "boolean"),
            "note": pd.array(random.choice(["a", "b"], size), "string"),
            "joined": pd.to_datetime(random.integers(10**9, size=size), unit="s"),
            "seen": pd.to_datetime(random.integers(10**9, size=size), unit="s", utc=True),
            "unused": None,
        }
    )
    labels = np.where(frame["plan"] == "free", "leaves", "stays")
    return frame.mask(random.random(frame.shape) < 0.03), labels


@pytest.mark.parametrize(
    "estimator", [*(kind() for kind in CLASSIFIERS), FuzzyRoughReducer(), FuzzyRoughReducer("iar")], ids=repr
)
def test_scikit_learns_checks_pass_without_exemptions(estimator):
    results = check_estimator(estimator, on_skip=None)
    # That check runs only where scipy was imported with SCIPY_ARRAY_API set.
    assert {each["check_name"] for each in results if each["status"] != "passed"} <= {"check_array_api_input"}
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(("kind", "target"), list(zip(CLASSIFIERS, [0.95, 0.93, 0.93], strict=True)))
def test_defaults_reach_the_accuracy_target_on_three_classic_tables(kind, target):
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    tables = [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer]
    assert np.mean([cross_val_score(kind(), *load(return_X_y=True), cv=folds) for load in tables]) >= target


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_frames_with_text_and_gaps_are_learned_and_survive_pickling(kind):
    model = pickle.loads(pickle.dumps(kind().fit(*customers(0))))
    assert model.schema_.categorical == (True, False, False, True, True, True, False, False, False)
    assert model.score(*customers(1)) > 0.95


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_partial_fit_takes_classes_and_categories_that_come_late(kind):
    frame, labels = customers(0, 1500)
    model = kind().partial_fit(frame[labels == "stays"][:100], labels[labels == "stays"][:100])
    for start in range(0, 1500, 250):
        model.partial_fit(frame[start : start + 250], labels[start : start + 250])
    assert model.classes_.tolist() == ["leaves", "stays"]
    assert model.score(*customers(1)) > 0.95


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_one_row_at_a_time_with_classes_named_in_advance(kind):
    values, labels = datasets.load_iris(return_X_y=True)
    model = kind()
    for row in np.random.default_rng(0).permutation(150):
        model.partial_fit(values[row : row + 1], labels[row : row + 1], classes=[0, 1, 2, 3])
    assert model.predict_proba(values).shape == (150, 4) and model.score(values, labels) > 0.9


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_column_of_gaps_takes_its_type_from_its_first_values(kind):
    frame, labels = customers(0, 1500)
    model = (
        kind()
        .partial_fit(frame[:300].assign(plan=np.nan), labels[:300])
        .partial_fit(frame[300:], labels[300:])
    )
    assert model.score(*customers(1)) > 0.9


@pytest.mark.parametrize("kind", [FuzzyAssociativeClassifier, PrimaryValueClassifier])
def test_parts_that_each_hold_one_class_are_remembered_alike(kind):
    values, labels = datasets.make_blobs(7500, centers=[(0, 0), (4, 0), (0, 4)], random_state=0)
    model = kind()
    for label in range(3):
        model.partial_fit(values[labels == label], labels[labels == label])
    assert model.score(values, labels) > 0.92


def test_an_unseen_category_a_stray_word_and_an_infinity_count_as_gaps():
    frame, labels = customers(0)
    model = FuzzyAssociativeClassifier().fit(frame, labels)
    odd = frame[:4].assign(plan="school", spend=["n/a", 0.5, np.inf, 0.1])
    gaps = frame[:4].assign(plan=None, spend=[None, 0.5, None, 0.1])
    np.testing.assert_array_equal(model.predict_proba(odd), model.predict_proba(gaps))


def test_a_number_column_that_turns_to_text_is_refused_by_name():
    frame, labels = customers(0)
    with pytest.raises(ValueError, match="'spend' held numbers, but now holds text such as 'a lot'"):
        PrimaryValueClassifier().fit(frame, labels).predict(frame.assign(spend="a lot"))


def test_a_column_of_ids_shares_a_bucket_and_does_no_harm():
    frame, labels = customers(0)
    frame["id"] = [f"customer {index}" for index in range(len(frame))]
    model = FuzzyAssociativeClassifier().fit(frame, labels)
    assert len(model.schema_.categories[-1]) == 256 and model.score(frame, labels) > 0.95


def test_lists_of_mixed_rows_keep_their_numbers():
    model = PrimaryValueClassifier().fit([[age, "x"] for age in range(40)], [age > 19 for age in range(40)])
    assert model.profiles_[1]["values"][0]["text"] == "x0 is above 19.5"


def test_each_prediction_is_explained_by_a_rule_for_its_class():
    frame, labels = customers(0)
    model = FuzzyAssociativeClassifier().fit(frame, labels)
    reasons = list(zip(model.explain(frame), model.predict(frame), strict=True))
    assert "plan is free → leaves, confidence 1.00" in model.rules_
    assert all(rule is None or f"→ {label}," in rule for rule, label in reasons)
    assert sum(rule is not None for rule, _ in reasons) > 0.95 * len(reasons)


def test_member_weights_sum_to_one():
    assert sum(ChoquetEnsemble().fit(*customers(0)).member_weights_.values()) == pytest.approx(1, abs=1e-3)


def test_the_reducer_hands_on_the_frames_own_columns():
    frame, labels = customers(0)
    pipeline = make_pipeline(FuzzyRoughReducer().set_output(transform="pandas"), PrimaryValueClassifier())
    assert pipeline.fit(frame, labels).score(*customers(1)) > 0.95
    pd.testing.assert_frame_equal(pipeline[0].transform(frame), frame[["plan"]])
    assert FuzzyRoughReducer().fit_transform(frame, labels).shape == (600, 1)


@pytest.mark.parametrize("window", [2000, 400])
def test_iar_and_noniar_agree_through_partial_fit(window):
    random = np.random.default_rng(0)
    values = random.integers(2, size=(600, 12)).astype(float)
    values[:450, 5] = 0
    labels = values[:, [2, 5, 9]].sum(axis=1) % 2
    models = [
        FuzzyRoughReducer(method, window=window).fit(values[:350], labels[:350])
        for method in ("iar", "noniar")
    ]
    for start in range(350, 600, 50):
        first, second = (
            model.partial_fit(values[start : start + 50], labels[start : start + 50]) for model in models
        )
        assert first.reduct_ == second.reduct_
    assert sorted(first.reduct_) == [2, 5, 9]


def test_fit_forgets_what_was_learned_before():
    iris = datasets.load_iris(return_X_y=True)
    for model in (kind() for kind in CLASSIFIERS):
        again = model.fit(*customers(0)).fit(*iris)
        np.testing.assert_array_equal(
            again.predict_proba(iris[0]), clone(model).fit(*iris).predict_proba(iris[0])
        )


@pytest.mark.parametrize("module", [ensemble, primary_values, reducer, rules])
def test_docstring_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_the_reducer_keeps_useful_correlated_features_and_still_drops_noise():
    values, labels = datasets.load_wine(return_X_y=True)
    table = minmax_scale(np.hstack([values, np.random.default_rng(0).random((len(values), 50))]))
    kept = FuzzyRoughReducer().fit(table, labels).get_support(indices=True)
    assert 5 <= len(kept) < 13 and kept.max() < 13
    assert cross_val_score(KNeighborsClassifier(3), table[:, kept], labels).mean() > 0.94


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_model_saved_with_joblib_learns_on_like_the_original(kind, tmp_path):
    model = kind().fit(*customers(0))
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    first, second = (
        each.partial_fit(*customers(1, 400)).predict_proba(customers(2)[0]) for each in (model, loaded)
    )
    np.testing.assert_array_equal(first, second)
