"""Grows one tree of the forest, most impure node first, on histograms of a sample of each node's points."""

from typing import NamedTuple

import numpy as np

from driftline import lanes
from driftline.arrays import F32, I16, I32, U64, signed, single, unsigned
from driftline.batch import MAX_CATEGORIES
from driftline.kernels import kernel, subkernel
from driftline.lanes import WIDTH
from driftline.learning import vectors
from driftline.learning.members.forest import CHILD, COLUMN, LEAF, NODES, Forest
from driftline.learning.window import CAPACITY, NEWEST, SINCE_CHANGE, Window

_BINS = 16
_SAMPLE = 256
_SMALLEST_SPLIT = 6
_PARENT_WEIGHT = single(0.5)
_LEAST_GAIN = 1.5
"""In units of the gain that a split on noise would show."""
_STRAY_CHANCE = 0.02
"""The chance of trying a column whose gate is shut."""
_PATIENCE = 8
_START, _STOP, _DEPTH = range(3)


class Workshop(NamedTuple):
    """Scratch space; nothing in it outlasts the growing of a tree."""

    places: I16
    """The window places of the tree's points, grouped by node."""
    spare: I16
    labels: I16
    levels: F32
    extents: I32
    shares: F32
    """(nodes, classes): smoothed class probabilities."""
    impurities: F32
    """By node, its size times its Gini impurity; negative once it has been dealt with."""
    counts: F32
    histogram: F32
    below: F32
    scores: F32
    order: I32


def create(width: int, class_room: int) -> Workshop:
    places, spare, labels = np.zeros((3, CAPACITY + 1), np.int16)
    return Workshop(
        places,
        spare,
        labels,
        np.zeros(CAPACITY + WIDTH, np.float32),
        np.zeros((NODES, 3), np.int32),
        np.zeros((NODES, class_room), np.float32),
        np.zeros(NODES, np.float32),
        np.zeros(class_room, np.float32),
        np.zeros((_BINS, class_room), np.float32),
        np.zeros(class_room, np.float32),
        np.zeros((3, MAX_CATEGORIES + 1), np.float32),
        np.zeros(width, np.int32),
    )


@kernel
def grow(model: Forest, tree: int, window: Window, gates: F32, shop: Workshop, seed: U64) -> None:
    """Replace `tree` with one grown on a bootstrap sample of the points since the last change."""
    span = window.marks[SINCE_CHANGE]
    for index in range(span):
        shop.places[index] = window.marks[NEWEST] + vectors.random_below(seed, span)
    for column in range(len(gates)):
        if model.rank_rows[column] >= 0:
            _rank_categories(model, tree, column, window, span, shop, seed)
    vectors.fill(shop.shares[0], 0)
    root = signed(0)
    _open_node(window, shop, root, root, root, span)
    nodes, leaves, model.depths[tree] = root + 1, root, 0
    while 2 * leaves < nodes + 1:
        node = root
        for other in range(nodes):
            node = other if shop.impurities[other] > shop.impurities[node] else node
        start, stop = signed(shop.extents[node, _START]), signed(shop.extents[node, _STOP])
        places, fields = shop.places[start:stop], model.nodes[tree, node]
        column, threshold = -1, single(np.inf)
        if nodes < NODES and len(places) >= _SMALLEST_SPLIT:
            column, threshold = _best_split(model, tree, window, places[:_SAMPLE], gates, shop, seed)
        model.thresholds[tree, node], shop.impurities[node] = threshold, -1
        if column < 0:
            fields[COLUMN], fields[CHILD], fields[LEAF] = 0, node, leaves
            vectors.copy(model.votes[tree, leaves], shop.shares[node])
            # A bootstrap sample holds about seven distinct points in ten.
            model.support[tree, leaves] = len(places) * 0.7 + _PARENT_WEIGHT
            model.depths[tree] = max(model.depths[tree], shop.extents[node, _DEPTH])
            leaves += 1
        else:
            fields[COLUMN], fields[CHILD] = column, nodes
            _gather(model, tree, column, window, places, shop.levels)
            middle = start + _partition(places, threshold, shop)
            _open_node(window, shop, nodes, node, start, middle)
            _open_node(window, shop, nodes + 1, node, middle, stop)
            nodes += 2


@subkernel
def _open_node(window: Window, shop: Workshop, node: int, parent: int, start: int, stop: int) -> None:
    shop.extents[node, _START], shop.extents[node, _STOP] = start, stop
    shop.extents[node, _DEPTH] = shop.extents[parent, _DEPTH] + 1 if node else 0
    shares = shop.shares[node]
    # The parent's probabilities count as a little prior knowledge.
    vectors.copy(shares, shop.shares[parent])
    vectors.scale(shares, _PARENT_WEIGHT)
    for place in shop.places[start:stop]:
        shares[unsigned(window.labels[unsigned(place)])] += 1
    vectors.normalise(shares)
    shop.impurities[node] = (stop - start) * max(1 - vectors.dot(shares, shares), 0)


@subkernel
def _rank_categories(
    model: Forest, tree: int, column: int, window: Window, span: int, shop: Workshop, seed: U64
) -> None:
    """Rank categories by their share of one class, picked at random, in a sample of their own."""
    hits, totals, rates = shop.scores[0], shop.scores[1], shop.scores[2]
    for code in range(len(hits)):
        hits[code] = totals[code] = 0
    chosen = window.labels[window.marks[NEWEST] + vectors.random_below(seed, span)]
    size, all_hits = min(span, 1024), 0
    for _ in range(size):
        place = window.marks[NEWEST] + vectors.random_below(seed, span)
        hit = window.labels[place] == chosen
        hits[int(window.levels[column, place] + 1)] += hit
        totals[int(window.levels[column, place] + 1)] += 1
        all_hits += hit
    for code in range(len(hits)):
        rates[code] = (hits[code] + 2 * all_hits / size) / (totals[code] + 2)
        model.ranks[tree, model.rank_rows[column], code] = int(rates[code] * 255)


@subkernel
def _gather(model: Forest, tree: int, column: int, window: Window, places: I16, levels: F32) -> None:
    source, row = window.levels[column], model.rank_rows[column]
    for index in range(len(places)):
        level = source[unsigned(places[index])]
        levels[index] = level if row < 0 else single(model.ranks[tree, row, int(level + 1)])


@subkernel
def _range(levels: F32, size: int) -> tuple[float, float]:
    lows = highs = lanes.repeated(levels[0])
    lanes.store(levels, size, lows)
    for at in range(0, size, WIDTH):
        lows, highs = (
            lanes.minimum(lows, lanes.load(levels, at)),
            lanes.maximum(highs, lanes.load(levels, at)),
        )
    return lanes.least(lows), lanes.greatest(highs)


@subkernel
def _partition(places: I16, threshold: float, shop: Workshop) -> int:
    left, right = unsigned(0), unsigned(0)
    for index in range(len(places)):
        place, above = places[index], shop.levels[index] > threshold
        places[left] = shop.spare[right] = place
        left += unsigned(not above)
        right += unsigned(above)
    for index in range(right):
        places[left + unsigned(index)] = shop.spare[index]
    return signed(left)


@subkernel
def _best_split(
    model: Forest, tree: int, window: Window, places: I16, gates: F32, shop: Workshop, seed: U64
) -> tuple[int, float]:
    """The column and threshold that most lower the Gini impurity, or a column of -1."""
    size = len(places)
    vectors.fill(shop.counts, 0)
    for index in range(size):
        shop.labels[index] = window.labels[unsigned(places[index])]
        shop.counts[unsigned(shop.labels[index])] += 1
    purity = vectors.dot(shop.counts, shop.counts) / size
    impurity = 1 - purity / size
    if impurity < 1e-6:
        return -1, single(np.inf)
    best, best_column, best_threshold, best_step = (
        purity + _LEAST_GAIN * impurity,
        -1,
        single(np.inf),
        single(0),
    )
    for column in range(len(gates)):
        shop.order[column] = column
    tried = 0
    for drawn in range(len(gates)):
        pick = drawn + vectors.random_below(seed, len(gates) - drawn)
        column, shop.order[pick] = shop.order[pick], shop.order[drawn]
        if vectors.random_below(seed, 1000) > 1000 * (gates[column] + _STRAY_CHANCE):
            continue
        _gather(model, tree, column, window, places, shop.levels)
        low, high = _range(shop.levels, size)
        if high - low > 1e-4:
            score, threshold, step = _best_threshold(shop, size, low, high)
            if score > best:
                best, best_column, best_threshold, best_step = score, column, threshold, step
            tried += 1
            if tried >= 2 * np.sqrt(len(gates)) and (best_column >= 0 or tried >= _PATIENCE):
                break
    if best_column >= 0:
        _gather(model, tree, best_column, window, places, shop.levels)
        score, threshold, _ = _best_threshold(
            shop, size, best_threshold - best_step, best_threshold + best_step
        )
        best_threshold = threshold if score >= best else best_threshold
    return best_column, best_threshold


@subkernel
def _best_threshold(shop: Workshop, size: int, low: float, high: float) -> tuple[float, float, float]:
    """The best cut between equal bins over low..high: its purity, its level, and the bins' width."""
    histogram, step = shop.histogram, (high - low) * single(1 / _BINS)
    for index in range(_BINS):
        vectors.fill(histogram[index], 0)
    per_level = single(1 / step)
    for index in range(size):
        slot = signed((shop.levels[index] - low) * per_level)
        histogram[unsigned(min(max(slot, 0), _BINS - 1)), unsigned(shop.labels[index])] += single(1)
    vectors.fill(shop.below, 0)
    best, first, last = single(0), 0, 0
    for slot in range(_BINS - 1):
        sizes = left = right = lanes.repeated(0)
        for at in range(0, len(shop.below), WIDTH):
            below = lanes.load(shop.below, at) + lanes.load(histogram, (slot, at))
            above = lanes.load(shop.counts, at) - below
            lanes.store(shop.below, at, below)
            sizes, left, right = sizes + below, left + below * below, right + above * above
        on_left = lanes.total(sizes)
        on_right = single(size) - on_left
        score = lanes.total(left * on_right + right * on_left) / max(on_left * on_right, single(1))
        if score > best:
            best, first = score, slot
        if score == best:
            last = slot
    # Empty bins tie; cutting in the middle of them leaves the widest margin.
    return best, low + single((first + last) / 2 + 1) * step, step
