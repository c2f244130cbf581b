"""Grows one tree of the forest, most impure node first, on histograms of a sample of each node's points."""

from typing import Any, NamedTuple

import numpy as np

from driftline import lanes, vectors
from driftline.arrays import F32, I16, I32, U64, signed, single, unsigned
from driftline.batch import MAX_CATEGORIES
from driftline.kernels import subkernel
from driftline.lanes import WIDTH, padded
from driftline.learning.members.forest import CHILD, COLUMN, LEAF, NODES, Forest
from driftline.learning.window import CAPACITY, NEWEST, SINCE_CHANGE, Window

_BINS = 2 * WIDTH
_CUMULATION = np.tri(_BINS, dtype=np.float32).T.copy()
_SLOTS = np.arange(_BINS, dtype=np.float32)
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
    """(classes, bins)"""
    cuts: F32
    """(4, bins): by cut, a class's points below it, all points below, and the squared counts on each side."""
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
        np.zeros(padded(NODES), np.float32),
        np.zeros(class_room, np.float32),
        np.zeros((class_room, _BINS), np.float32),
        np.zeros((4, _BINS), np.float32),
        np.zeros((3, MAX_CATEGORIES + 1), np.float32),
        np.zeros(width, np.int32),
    )


@subkernel
def grow(model: Forest, tree: int, window: Window, gates: F32, shop: Workshop, seed: U64) -> None:
    """Replace `tree` with one grown on a bootstrap sample of the points since the last change."""
    span = window.marks[SINCE_CHANGE]
    for index in range(span):
        shop.places[index] = window.marks[NEWEST] + vectors.random_below(seed, span)
    for column in range(len(gates)):
        if model.rank_rows[column] >= 0:
            _rank_categories(model, tree, column, window, span, shop, seed)
    vectors.fill(shop.shares[0], 0)
    vectors.fill(shop.impurities, -1)
    root = signed(0)
    _open_node(window, shop, root, root, root, span)
    nodes, leaves, model.depths[tree] = root + 1, root, 0
    while 2 * leaves < nodes + 1:
        node = vectors.highest(shop.impurities)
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
    histogram, cuts, step = shop.histogram, shop.cuts, (high - low) * single(1 / _BINS)
    per_level = single(1 / step)
    for index in range(size):
        slot = signed((shop.levels[index] - low) * per_level)
        histogram[unsigned(shop.labels[index]), unsigned(min(max(slot, 0), _BINS - 1))] += single(1)
    for row in range(1, len(cuts)):
        vectors.fill(cuts[row], 0)
    for label in range(len(histogram)):
        if shop.counts[label] > 0:
            vectors.mix_rows(_CUMULATION, histogram[label], cuts[0])
            vectors.fill(histogram[label], 0)
            for at in range(0, _BINS, WIDTH):
                below = lanes.load(cuts, (0, at))
                above = shop.counts[label] - below
                for row, added in enumerate((below, below * below, above * above)):
                    lanes.store(cuts, (1 + row, at), lanes.load(cuts, (1 + row, at)) + added)
    lower, upper = _purities(cuts, size, signed(0)), _purities(cuts, size, signed(WIDTH))
    best, early, late = (
        lanes.greatest(lanes.maximum(lower, upper)),
        lanes.load(_SLOTS, 0),
        lanes.load(_SLOTS, WIDTH),
    )
    # Empty bins tie; cutting in the middle of them leaves the widest margin.
    first = lanes.where_above(best, lower, lanes.where_above(best, upper, _BINS, late), early)
    last = lanes.where_above(best, upper, lanes.where_above(best, lower, 0, early), late)
    return best, low + ((lanes.least(first) + lanes.greatest(last)) * single(0.5) + single(1)) * step, step


@subkernel
def _purities(cuts: F32, size: int, at: int) -> Any:
    on_left = lanes.load(cuts, (1, at))
    on_right = size - on_left
    weighted = lanes.load(cuts, (2, at)) * on_right + lanes.load(cuts, (3, at)) * on_left
    return weighted / lanes.maximum(on_left * on_right, 1)
