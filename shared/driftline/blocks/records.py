"""Builds blocks from records held as dictionaries.

Most records are flat and alike, and those are read a column at a time by loops that run in C. Only a
batch that holds something else is gone through record by record.
"""

import functools
from collections.abc import Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from driftline.arrays import I64
from driftline.blocks import columns
from driftline.blocks.block import NO_KEY, NO_LABEL, Block
from driftline.blocks.columns import NOT_THERE, Absent, Column
from driftline.blocks.flatten import flatten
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


class _Untidy(Exception):
    """Some record has to be flattened first."""


class RecordReader:
    """Reads one stream's records and late labels."""

    def __init__(self, stream: str, names: FieldSettings, limits: LimitSettings) -> None:
        self.stream, self.names, self.limits = stream, names, limits
        self._features = functools.lru_cache(4)(functools.partial(columns.features_among, names=names))
        self._late_fields = {names.id, names.label, STREAM_FIELD}

    def read(self, records: Sequence[Any]) -> Built:
        """Blocks of the usable records, in order, and why the others are refused."""
        try:
            return Built(self._blocks(records, np.arange(len(records)), flattened=False), [])
        except (_Untidy, RecordError, OverflowError):
            pass
        flat, places, refused = [], [], []
        for place, record in enumerate(records):
            try:
                flat.append(flatten(record, self.names, self.limits))
                places.append(place)
            except RecordError as error:
                refused.append((place, error))
        return Built(self._blocks(flat, np.array(places, np.int64), flattened=True), refused)

    def is_late_label(self, record: dict[str, Any]) -> bool:
        """Whether a flat record that has an id and a label has no feature."""
        return all(name in self._late_fields or columns.is_ignored(name, self.names) for name in record)

    def _blocks(self, records: Sequence[Any], places: I64, flattened: bool) -> list[tuple[Block, I64]]:
        if not records:
            return []
        if set(map(type, records)) != {dict}:
            raise _Untidy
        fields, alike = _fields(records)
        if not flattened and (len(fields) > self.limits.fields or not set(map(type, fields)) <= {str}):
            raise _Untidy
        # Records with little in common would make a huge, nearly empty block.
        if len(records) > 1 and (len(fields) * len(records) > _MAX_CELLS or len(fields) > MAX_FIELDS):
            half = len(records) // 2
            first = self._blocks(records[:half], places[:half], flattened)
            return first + self._blocks(records[half:], places[half:], flattened)
        return [(self._block(records, fields, alike), places)]

    def _block(self, records: Sequence[dict[str, Any]], fields: tuple[str, ...], alike: bool) -> Block:
        names, features = self.names, self._features(fields)
        if names.ignore and any(name.split(".")[0] in fields for name in self._nested_names()):
            raise _Untidy
        block = columns.empty_block(self.stream, features, len(records))
        _put_features(block, _values(records, features, alike))
        if names.label in fields:
            block.labels = columns.put_answers(block, _exact_column(records, names.label, alike))
        if names.prediction in fields:
            block.predictions = columns.put_answers(block, _exact_column(records, names.prediction, alike))
        if names.id in fields:
            ids = _values(records, (names.id,), alike)
            _check_exact(ids, _types(ids))
            columns.put_ids(block, ids)
        if block.keys is not None and (not alike or self.is_late_label(records[0])):
            self._mark_late_labels(block)
        return block

    def _nested_names(self) -> list[str]:
        return [name for name in (self.names.label, self.names.id, self.names.prediction) if "." in name]

    def _mark_late_labels(self, block: Block) -> None:
        assert block.keys is not None
        is_feature = [name != STREAM_FIELD for name in block.fields]
        late = (block.keys != NO_KEY) & (block.labels != NO_LABEL) & ~block.kinds[:, is_feature].any(axis=1)
        if block.predictions is not None:
            late &= block.predictions == NO_LABEL
        if late.any():
            block.late = late
            block.kinds[late] = 0


def _fields(records: Sequence[dict[str, Any]]) -> tuple[tuple[str, ...], bool]:
    """Every field of the records, and whether each record has them all."""
    first = records[0]
    everyone = set(first).union(*records)
    if len(everyone) == len(first):
        return tuple(first), sum(map(len, records)) == len(first) * len(records)
    return tuple(dict.fromkeys(chain.from_iterable(records))), False


def _values(records: Sequence[dict[str, Any]], fields: tuple[str, ...], alike: bool) -> list[Any]:
    """The records' values of these fields, row after row."""
    if alike and len(fields) > 1:
        return list(chain.from_iterable(map(itemgetter(*fields), records)))
    values: list[Any] = [None] * (len(records) * len(fields))
    for place, name in enumerate(fields):
        values[place :: len(fields)] = map(dict.get, records, repeat(name), repeat(NOT_THERE))
    return values


def _types(values: list[Any]) -> set[type]:
    types = set(map(type, values))
    if not types <= _PLAIN:
        raise _Untidy
    return types


def _put_features(block: Block, values: list[Any]) -> None:
    if _types(values) <= _NUMBERS:
        block.cells = np.fromiter(values, np.float64, len(values)).reshape(block.cells.shape)
        return
    for place in range(len(block.fields)):
        cells = values[place :: len(block.fields)]
        columns.put_feature(block, place, Column.of(cells, _types(cells)))


def _exact_column(records: Sequence[dict[str, Any]], name: str, alike: bool) -> Column:
    cells = _values(records, (name,), alike)
    column = Column.of_exact(cells, _types(cells))
    _check_exact(column.values, set(map(type, column.values)))
    return column


def _check_exact(values: Sequence[Any], types: set[type]) -> None:
    if int in types:
        whole = values if len(types) == 1 else [value for value in values if type(value) is int]
        if min(whole) < -(2**63) or max(whole) >= 2**64:
            raise _Untidy
