"""Builds blocks from records held as dictionaries.

Most records are flat and alike, and those are read a column at a time by loops that run in C. Only a
batch that holds something else is gone through record by record.
"""

import functools
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from driftline.arrays import I64
from driftline.blocks import columns
from driftline.blocks.block import ABSENT, NO_LABEL, Block
from driftline.blocks.columns import NOT_THERE, Absent, Column
from driftline.blocks.flatten import Flattener
from driftline.errors import RecordError
from driftline.settings.records import MAX_FIELDS, FieldSettings, LimitSettings

STREAM_FIELD = "stream"
"""The one field that a late label may have beside its id and label."""

_MAX_CELLS = 2**17
_NUMBERS = {int, float}
_PLAIN = {int, float, str, bool, type(None), Absent}


class Built(NamedTuple):
    blocks: list[tuple[Block, I64]]
    """Each block, with the places that its rows had among the records."""
    refused: list[tuple[int, RecordError]]


class Layout(NamedTuple):
    """What follows from the names of a record's fields."""

    features: tuple[str, ...]
    get: Callable[[Any], Sequence[Any]]
    """Gives a record's values of those features."""
    is_plain: bool
    """False if such a record has to be flattened, or refused, whatever its values."""
    is_featureless: bool


class _Untidy(Exception):
    """Some record has to be flattened first."""


class RecordReader:
    """Reads one stream's records and late labels."""

    def __init__(self, stream: str, names: FieldSettings, limits: LimitSettings) -> None:
        self.stream, self.names, self.limits = stream, names, limits
        self.flatten = Flattener(names, limits).flatten
        self.layout = functools.lru_cache(8)(self._new_layout)

    def read(self, records: Sequence[Any]) -> Built:
        """Blocks of the usable records, in order, and why the others are refused."""
        try:
            return Built(self._blocks(records, np.arange(len(records)), flattened=False), [])
        except (_Untidy, RecordError, OverflowError):
            pass
        flat, places, refused = [], [], []
        for place, record in enumerate(records):
            try:
                flat.append(self.flatten(record))
                places.append(place)
            except RecordError as error:
                refused.append((place, error))
        return Built(self._blocks(flat, np.array(places, np.int64), flattened=True), refused)

    def _new_layout(self, fields: tuple[str, ...]) -> Layout:
        names = self.names
        try:
            if not all(type(name) is str for name in fields):
                raise _Untidy
            features = columns.features_among(fields, names)
        except (_Untidy, RecordError):
            return Layout((), _getter(()), is_plain=False, is_featureless=False)
        special = (names.label, names.id, names.prediction)
        hides_special = any(
            name.startswith(f"{field}.") for name in special if "." in name for field in fields
        )
        is_plain = len(fields) <= self.limits.fields and not hides_special
        return Layout(features, _getter(features), is_plain, features in ((), (STREAM_FIELD,)))

    def _blocks(self, records: Sequence[Any], places: I64, flattened: bool) -> list[tuple[Block, I64]]:
        if not records:
            return []
        if set(map(type, records)) != {dict}:
            raise _Untidy
        fields, alike = _fields(records)
        # Records with little in common would make a huge, nearly empty block.
        if len(records) > 1 and (len(fields) * len(records) > _MAX_CELLS or len(fields) > MAX_FIELDS):
            half = len(records) // 2
            first = self._blocks(records[:half], places[:half], flattened)
            return first + self._blocks(records[half:], places[half:], flattened)
        layout = self.layout(fields)
        if not (flattened or layout.is_plain):
            raise _Untidy
        return [(self._block(records, fields, layout, alike), places)]

    def _block(self, records: Sequence[Any], fields: tuple[str, ...], layout: Layout, alike: bool) -> Block:
        names = self.names
        block = columns.empty_block(self.stream, layout.features, len(records))
        if alike:
            _put_features(block, list(chain.from_iterable(map(layout.get, records))))
        else:
            for place, name in enumerate(layout.features):
                cells = _values(records, name)
                columns.put_feature(block, place, Column.of(cells, _types(cells)))
        if names.label in fields:
            block.labels = columns.put_answers(block, _exact_column(records, names.label))
        if names.prediction in fields:
            block.predictions = columns.put_answers(block, _exact_column(records, names.prediction))
        if names.id in fields:
            ids = _values(records, names.id)
            columns.put_ids(block, ids, _types(ids))
            if layout.is_featureless or not alike:
                _mark_late_labels(block)
        return block


def _mark_late_labels(block: Block) -> None:
    if block.keys is None:
        return
    late = np.logical_and(block.keys, block.labels - NO_LABEL)
    if block.predictions is not None:
        late &= block.predictions == NO_LABEL
    if block.fields:
        late &= ~block.kinds[:, [name != STREAM_FIELD for name in block.fields]].any(axis=1)
        block.kinds = np.where(late[:, None], np.uint8(ABSENT), block.kinds)
    if np.count_nonzero(late):
        block.late = late


def _getter(fields: tuple[str, ...]) -> Callable[[Any], Sequence[Any]]:
    return itemgetter(*fields) if len(fields) > 1 else lambda record: [record[name] for name in fields]


def _fields(records: Sequence[dict[str, Any]]) -> tuple[tuple[str, ...], bool]:
    """Every field of the records, and whether each record has them all."""
    first = records[0]
    if len(set(first).union(*records)) == len(first):
        return tuple(first), sum(map(len, records)) == len(first) * len(records)
    return tuple(dict.fromkeys(chain.from_iterable(records))), False


def _values(records: Sequence[dict[str, Any]], name: str) -> list[Any]:
    return list(map(dict.get, records, repeat(name), repeat(NOT_THERE)))


def _types(values: Sequence[Any]) -> set[type]:
    types = set(map(type, values))
    if not types <= _PLAIN:
        raise _Untidy
    return types


def _put_features(block: Block, values: list[Any]) -> None:
    """Fill a block from its cells' values, row after row."""
    if _types(values) <= _NUMBERS:
        block.cells = np.fromiter(values, np.float64, len(values)).reshape(block.cells.shape)
        return
    for place in range(len(block.fields)):
        cells = values[place :: len(block.fields)]
        columns.put_feature(block, place, Column.of(cells, _types(cells)))


def _exact_column(records: Sequence[dict[str, Any]], name: str) -> Column:
    cells = _values(records, name)
    return Column.of_exact(cells, _types(cells))
