"""Labels that come in bursts, each of which sends one class and then the other."""

import numpy as np
import pytest

from driftline import Pipeline


def nightly(burst, first=None, change=None, length=8000):
    """A burst of labels after each `burst` records: in record order, or with class `first` first."""
    rng = np.random.default_rng(1)
    values = rng.random((length, 3))
    deciding = np.where(np.arange(length) < (change or length), values[:, 0], values[:, 2])
    labels = ((deciding + values[:, 1] > 0.9) ^ (rng.random(length) < 0.03)).tolist()
    rows = []
    for start in range(0, length, burst):
        ids = range(start, start + burst)
        rows += [{"id": each, "x": values[each].tolist()} for each in ids]
        rows += [
            {"id": each, "label": labels[each]} for each in sorted(ids, key=lambda i: labels[i] != first)
        ]
    return rows


def after(rows):
    pipeline = Pipeline()
    pipeline.process(rows)
    return pipeline


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("burst", [400, 1000])
def test_grouped_labels_teach_nearly_as_well_as_labels_in_order(burst, first):
    ordered, grouped = (after(nightly(burst, each)).status().learner.scores for each in (None, first))
    assert grouped.learner.accuracy > ordered.learner.accuracy - 0.03


def test_a_burst_longer_than_the_history_is_relearned_the_same_across_splits_and_saves():
    rows = nightly(2000, True, length=6000)
    rows[4000]["new"] = 1.0
    pipeline, pieces = Pipeline(), []
    for start in range(0, len(rows), 800):
        pieces += pipeline.process(rows[start : start + 5]).predictions
        pieces += filter(None, map(pipeline.process, rows[start + 5 : start + 40]))
        pieces += pipeline.process(rows[start + 40 : start + 800]).predictions
        pipeline = Pipeline.from_bytes(pipeline.to_bytes())
    assert pieces == list(Pipeline().process(rows).predictions)
    # The first third is predicted before any label.
    assert pipeline.status().learner.scores.learner.accuracy > 0.9 * 2 / 3


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("burst", [100, 1000])
def test_grouped_labels_raise_an_event_only_if_the_rule_changes(burst, first):
    assert not after(nightly(burst, first)).events
    [event] = after(nightly(burst, first, change=5000)).events
    assert 5000 < event.record < 6000
