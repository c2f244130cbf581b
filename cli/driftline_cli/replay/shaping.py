"""Changes made to a source's blocks on their way to the pipeline."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from driftline.blocks.block import NO_LABEL, TEXT, Block
from driftline.errors import DriftlineError

_FEW_CLASSES = 20


def record_count(block: Block) -> int:
    return len(block) - (0 if block.late is None else int(block.late.sum()))


def first_records(blocks: Iterable[Block], count: int) -> Iterator[Block]:
    for block in blocks:
        if record_count(block) >= count:
            records = np.arange(len(block)) if block.late is None else np.flatnonzero(~block.late)
            yield _rows(block, 0, records[count - 1] + 1)
            return
        count -= record_count(block)
        yield block


def without_labels(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        records = block if block.late is None else block.take(np.flatnonzero(~block.late))
        records.labels = np.full_like(records.labels, NO_LABEL)
        yield records


def refusing_measurements(blocks: Iterable[Block], label: str) -> Iterator[Block]:
    """Stops a replay whose guessed label column plainly holds no classes."""
    blocks = iter(blocks)
    for block in blocks:
        labels = block.labels[block.labels != NO_LABEL][:1000]
        distinct = len(np.unique(labels))
        if distinct > max(_FEW_CLASSES, len(labels) / 2):
            raise DriftlineError(
                f"The last column, {label!r}, has {distinct:,} different values in {len(labels):,} records, "
                "so it is no class label. Name the label with --label, or give --no-labels."
            )
        yield block
        break
    yield from blocks


def cut(blocks: Iterable[Block], size_after: Callable[[int], int]) -> Iterator[Block]:
    """The same rows in blocks of at most `size_after(the number of rows so far)`."""
    seen = 0
    for block in blocks:
        start = 0
        while start < len(block):
            stop = min(start + size_after(seen), len(block))
            yield block if stop - start == len(block) else _rows(block, start, stop)
            seen, start = seen + stop - start, stop


def _rows(block: Block, start: int, stop: int) -> Block:
    part = block.take(np.arange(start, stop))
    if len(part.texts) > len(part):
        # The encoder reads every text of a block, used or not.
        is_text = part.kinds == TEXT
        used, part.cells[is_text] = np.unique(part.cells[is_text].astype(np.int64), return_inverse=True)
        part.texts = list(map(block.texts.__getitem__, used.tolist()))
    return part
