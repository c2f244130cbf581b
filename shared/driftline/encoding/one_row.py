"""Encodes one record at a time, into arrays that are used again and again.

Making a block and a batch costs several times more than processing one record does. This does the same
with the same kernels, for the steady state; a record that needs more is declined, and goes as a block.
"""

from typing import Any, NamedTuple

import numpy as np

from driftline.arrays import I32
from driftline.batch import NO_CLASS, NO_SLOT, Batch
from driftline.blocks import columns
from driftline.blocks.block import NO_LABEL, Block, Cell
from driftline.blocks.records import Layout, RecordReader
from driftline.encoding.encoder import Encoder
from driftline.encoding.join_kernels import Arrivals, Joined
from driftline.encoding.labels import label_key
from driftline.encoding.texts import NO_TEXTS, read_texts
from driftline.errors import RecordError

_NUMBERS = {int, float, np.float64, np.float32, np.int64}
_EXACT = {str, int, float, bool, type(None)}
_CELLS = _NUMBERS | _EXACT
_MAX_SHAPES = 64


class Declined(Exception):
    """The record is not flat and plain, or brings a new feature or class. Nothing has changed."""


class _Shape(NamedTuple):
    """For records with certain fields: a block for numbers, one for any cells, and their features."""

    layout: Layout
    numbers: Block
    mixed: Block
    places: I32


class RowEncoder:
    def __init__(self, encoder: Encoder, reader: RecordReader) -> None:
        self.encoder, self._reader = encoder, reader
        self.id: Cell = None
        """That of the latest row."""
        self._shapes: dict[tuple[str, ...], _Shape] = {}
        self._allocate()

    def encode(self, record: dict[str, Any], timestamp: int) -> Batch | None:
        """A batch that is valid until the next call; None for a late label that finds no record."""
        encoder, names = self.encoder, self.encoder.names
        shape = self._shapes.get(fields := tuple(record)) or self._new_shape(fields)
        label, user, self.id = record.get(names.label), record.get(names.prediction), record.get(names.id)
        entry: int | None = NO_LABEL
        if label is not None and (label := _exact(label)) is not None:
            entry = encoder.vocabulary.learned_entry(label)
        if entry is None:
            raise Declined
        is_late = False
        if user is not None or self.id is not None:
            if len(encoder.vocabulary.classes) < len(encoder.vocabulary.labels) and len(encoder.join.early):
                raise Declined  # A label that has overtaken this record may bring a class, and a second row.
            user, self.id = _exact(user), _exact(self.id)
            is_late = shape.layout.is_featureless and entry >= 0 and user is None and self.id is not None
        if len(encoder.features.names) != self._width:
            self._allocate()
        if not is_late:
            self._encode_features(shape, shape.layout.get(record))
        if self.id is None and user is None and not encoder.join.holds_any():
            batch: Batch | None = self._bypass_join(entry)
        else:
            batch = self._join(is_late, entry, timestamp, user)
        if batch is not None:
            batch.schema = encoder.schema_of(encoder.features.schema, len(encoder.vocabulary.classes))
        return batch

    def _encode_features(self, shape: _Shape, values: Any) -> None:
        block, texts = shape.numbers, NO_TEXTS
        if not _NUMBERS.issuperset(map(type, values)):
            if not _CELLS.issuperset(map(type, values)):
                raise Declined
            block = shape.mixed
            block.texts.clear()
            block.kinds[0], values = zip(
                *[columns.describe_cell(v, block.texts) for v in values], strict=True
            )
            texts = read_texts(block.texts)
        try:
            block.cells[0] = values
        except OverflowError:
            raise Declined from None
        for feature in self.encoder.features.encode_row(block, texts, shape.places, self._rows.values):
            self.encoder.join.forget(feature)

    def _bypass_join(self, entry: int) -> Batch:
        encoder, batch = self.encoder, self._direct
        batch.records[0] = encoder.records
        batch.labels[0] = NO_CLASS if entry < 0 else encoder.vocabulary.codes.item(entry)
        encoder.records += 1
        encoder.join.bypassed += entry >= 0
        return batch

    def _join(self, is_late: bool, entry: int, timestamp: int, user: Cell) -> Batch | None:
        encoder, rows = self.encoder, self._rows
        rows.late[0], rows.entries[0], rows.timestamps[0] = is_late, entry, timestamp
        rows.keys[0], rows.user_keys[0] = columns.id_key(self.id), 0 if user is None else label_key(user)
        filled, encoder.records = encoder.join.fill(
            rows, self._joined, encoder.vocabulary, encoder.records, encoder.label_settings
        )
        return self._joined_batch if filled else None

    def _new_shape(self, fields: tuple[str, ...]) -> _Shape:
        layout = self._reader.layout(fields)
        places = self.encoder.features.places_of(layout.features)
        if not layout.is_plain or (places < 0).any():
            raise Declined
        if len(self._shapes) == _MAX_SHAPES:
            self._shapes.clear()
        numbers, mixed = (columns.empty_block("", layout.features, 1) for _ in range(2))
        self._shapes[fields] = _Shape(layout, numbers, mixed, places)
        return self._shapes[fields]

    def _allocate(self) -> None:
        def cell(kind: Any, value: int = 0) -> Any:
            return np.full(1, value, kind)

        schema = self.encoder.features.schema
        self._width = len(schema.features)
        values = np.zeros((1, self._width))
        self._rows = Arrivals(
            values, cell(bool), cell(np.int32), cell(np.int64), cell(np.int64), cell(np.int64)
        )
        nothing = cell(np.int32, NO_SLOT)
        self._direct = Batch(
            schema, values, cell(np.int64), cell(bool, True), cell(np.int32), nothing, nothing
        )
        self._joined = Joined.empty(1, self._width)
        self._joined_batch = Batch(schema, *self._joined)


def _exact(value: Any) -> Cell:
    if type(value) not in _EXACT:
        raise Declined
    try:
        return columns.plain(value, "", "")
    except RecordError:
        raise Declined from None
