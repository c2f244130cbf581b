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
from driftline.settings.records import FieldSettings, LimitSettings

_SCALARS = {str, float, bool, type(None)}
_CONTAINERS = (Mapping, list, tuple, np.ndarray)


def flatten(record: object, names: FieldSettings, limits: LimitSettings) -> dict[str, Cell]:
    """Nested objects and arrays get dotted names, as in `user.age` and `scores.0`; ignored fields go."""
    if not isinstance(record, Mapping):
        raise not_an_object(record)
    flat: dict[str, Cell] = {}
    special = {names.label: "label", names.prediction: "label", names.id: "id"}

    def add(prefix: str, items: Iterable[tuple[Any, Any]], depth: int) -> None:
        if depth > limits.depth:
            raise too_deep(limits)
        for key, value in items:
            name = f"{prefix}{key}"
            is_container = type(value) not in _SCALARS and isinstance(value, _CONTAINERS)
            if name in special:
                if is_container:
                    raise RecordError(
                        special[name], f"The field {name!r} must be text, a number or a boolean."
                    )
                flat[name] = plain(scalar(value), special[name], f"The field {name!r}")
            elif names.ignore and is_ignored(name, names) and not _leads_to(name, special):
                continue
            else:
                check_length(name, "name", "A field's name")
                if is_container:
                    add(
                        name + ".",
                        value.items() if isinstance(value, Mapping) else enumerate(value),
                        depth + 1,
                    )
                else:
                    flat[name] = scalar(value)
            if len(flat) > limits.fields:
                raise RecordError("fields", f"The record has over {limits.fields:,} fields (limits.fields).")

    add("", record.items(), 1)
    return flat


def too_deep(limits: LimitSettings) -> RecordError:
    return RecordError("depth", f"The record nests deeper than {limits.depth} levels (limits.depth).")


def not_an_object(value: object) -> RecordError:
    kinds = {list: "an array", str: "a string", type(None): "null", bool: "a boolean"}
    kind = kinds.get(type(value), "a number" if isinstance(value, int | float) else type(value).__name__)
    return RecordError("not_an_object", f"A record must be a JSON object, not {kind}.")


def scalar(value: Any) -> Cell:
    """The JSON value that stands for a value from numpy, pandas, Arrow or Avro."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in _SCALARS:
        return value  # type: ignore[no-any-return]
    # pandas' own missing values are known by name, so that pandas need not be imported.
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, int):
        # JSON writers stop at 64 bits, and a longer whole number is an id rather than a quantity.
        return int(value) if -(2**63) <= value < 2**64 else str(decimal.Decimal(value))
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
