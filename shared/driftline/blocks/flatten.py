"""Makes any record flat and plain, or says why it cannot be used."""

import datetime
import decimal
import numbers
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from driftline.blocks.block import Cell
from driftline.blocks.columns import check_length, is_ignored, plain
from driftline.errors import RecordError
from driftline.settings.records import MAX_NAME_BYTES, FieldSettings, LimitSettings

_SCALARS = {str, float, bool, type(None)}
_SHORT_NAME = MAX_NAME_BYTES // 4
_CONTAINERS = (Mapping, list, tuple, np.ndarray)


def flatten(record: object, names: FieldSettings, limits: LimitSettings) -> dict[str, Cell]:
    """Nested objects and arrays get dotted names, as in `user.age` and `scores.0`; ignored fields go."""
    if not isinstance(record, Mapping):
        raise not_an_object(record)
    flattener = _Flattener(names, limits)
    flattener.add("", record.items(), 1)
    return flattener.flat


class _Flattener:
    def __init__(self, names: FieldSettings, limits: LimitSettings) -> None:
        self.flat: dict[str, Cell] = {}
        self._names, self._limits = names, limits
        self._special = {names.label: "label", names.prediction: "label", names.id: "id"}

    def add(self, prefix: str, items: Iterable[tuple[Any, Any]], depth: int) -> None:
        flat, special, ignore, limit = self.flat, self._special, self._names.ignore, self._limits.fields
        if depth > self._limits.depth:
            raise too_deep(self._limits)
        for key, value in items:
            name = f"{prefix}{key}"
            if name in special:
                flat[name] = self._exact(name, value)
                continue
            if ignore and is_ignored(name, self._names) and not _leads_to(name, special):
                continue
            if len(name) > _SHORT_NAME:
                check_length(name, "name", "A field's name")
            if type(value) is float or type(value) is str:
                flat[name] = value
            elif type(value) is dict or (type(value) is not int and isinstance(value, _CONTAINERS)):
                self.add(
                    f"{name}.", value.items() if isinstance(value, Mapping) else enumerate(value), depth + 1
                )
            else:
                flat[name] = scalar(value)
            if len(flat) > limit:
                break
        if len(flat) > limit:
            raise RecordError("fields", f"The record has over {limit:,} fields (limits.fields).")

    def _exact(self, name: str, value: Any) -> Cell:
        if isinstance(value, _CONTAINERS):
            raise RecordError(self._special[name], f"The field {name!r} must be text, a number or a boolean.")
        return plain(scalar(value), self._special[name], f"The field {name!r}")


def too_deep(limits: LimitSettings) -> RecordError:
    return RecordError("depth", f"The record nests deeper than {limits.depth} levels (limits.depth).")


def not_an_object(value: object) -> RecordError:
    kinds = {list: "an array", str: "a string", type(None): "null", bool: "a boolean"}
    kind = kinds.get(type(value), "a number" if isinstance(value, int | float) else type(value).__name__)
    return RecordError("not_an_object", f"A record must be a JSON object, not {kind}.")


def scalar(value: Any) -> Cell:
    """The JSON value that stands for a value from numpy, pandas, Arrow or Avro."""
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value) if value.bit_length() < 1000 else None
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else scalar(value.item())
    if type(value) in _SCALARS:
        return value  # type: ignore[no-any-return]
    # pandas' own missing values are known by name, so that pandas need not be imported.
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, numbers.Real | decimal.Decimal):
        return float(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, str | uuid.UUID):
        return str(value)
    raise RecordError("malformed", f"A field holds a {type(value).__name__}, which has no JSON form.")


def _leads_to(name: str, special: Iterable[str]) -> bool:
    return any(each.startswith(name + ".") for each in special)
