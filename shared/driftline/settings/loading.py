"""Reads settings from a TOML file, `DRIFTLINE_*` variables and flags, each overriding the one before.

Errors name the key and where it came from, and never the value, which may be a secret.
"""

import dataclasses
import difflib
import json
import os
import re
import tomllib
import types
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from driftline.errors import SettingsError
from driftline.settings import Settings

DEFAULT_FILE = Path("driftline.toml")

_PREFIX = "DRIFTLINE_"
_NOT_SETTINGS = {"DRIFTLINE_CONFIG", "DRIFTLINE_DATA", "DRIFTLINE_REFERENCE"}
_SHORT_NAMES = {"DRIFTLINE_BROKER": "DRIFTLINE_KAFKA_BROKER"}
# Kubernetes gives every pod variables like these for each service whose name starts with "driftline".
_SERVICE_LINK = re.compile(r"_SERVICE_(HOST|PORT\w*)=|_PORT_\d+_(TCP|UDP|SCTP)\w*=|_PORT=(tcp|udp|sctp)://")


class _Entry(NamedTuple):
    path: tuple[str, ...]
    value: object
    origin: str


def load_settings(
    file: Path | None = None,
    overrides: Mapping[str, object] | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Settings:
    """The settings in force. `overrides` go by dotted key, as in `{"kafka.broker": "kafka:9092"}`.

    Without `file`, that is the one named by `DRIFTLINE_CONFIG`, or else `driftline.toml` if it exists.
    """
    if file is None and environment.get("DRIFTLINE_CONFIG"):
        file = Path(environment["DRIFTLINE_CONFIG"])
    if file is None and DEFAULT_FILE.exists():
        file = DEFAULT_FILE
    entries = [*(_file_entries(file) if file else []), *_variable_entries(environment)]
    for key, value in (overrides or {}).items():
        entries.append(_Entry(tuple(key.split(".")), value, "the command line"))
    return _validate(entries) if entries else Settings()


def variable_name(key: str) -> str:
    """The environment variable that sets a dotted key."""
    return _PREFIX + key.replace(".", "_").upper()


def known_keys(section: Any = Settings, prefix: str = "") -> Iterator[str]:
    """The dotted key of every setting."""
    for name, hint in _field_types(section).items():
        if dataclasses.is_dataclass(hint):
            yield from known_keys(hint, f"{prefix}{name}.")
        else:
            yield prefix + name


def _file_entries(file: Path) -> Iterator[_Entry]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read the settings file {file}: {error.strerror}.") from None
    except ValueError as error:
        raise SettingsError(f"{file} is not valid TOML in UTF-8: {error}.") from None
    return _leaves((), table, str(file))


def _leaves(path: tuple[str, ...], value: object, origin: str) -> Iterator[_Entry]:
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from _leaves((*path, name), item, origin)
    elif path:
        yield _Entry(path, value, origin)


def _variable_entries(environment: Mapping[str, str]) -> Iterator[_Entry]:
    keys = {variable_name(key): key for key in known_keys()}
    for name, value in sorted(environment.items()):
        if not name.startswith(_PREFIX) or name in _NOT_SETTINGS or _SERVICE_LINK.search(f"{name}={value}"):
            continue
        key = keys.get(_SHORT_NAMES.get(name, name).replace("__", "_"))
        if key is None:
            raise SettingsError(f"The variable {name} is not a setting.{_suggestion(name, list(keys))}")
        yield _Entry(tuple(key.split(".")), value, f"the variable {name}")


def _validate(entries: list[_Entry]) -> Settings:
    # Imported here because a run with default settings should not wait for it.
    import pydantic

    tree: dict[str, Any] = {}
    for entry in entries:
        value = _typed_value(entry)
        branch = tree
        for name in entry.path[:-1]:
            if not isinstance(branch.get(name), dict):
                branch[name] = {}
            branch = branch[name]
        branch[entry.path[-1]] = value
    try:
        return pydantic.TypeAdapter(Settings).validate_python(tree, extra="forbid")
    except pydantic.ValidationError as error:
        problem = error.errors(include_input=False)[0]
        place = tuple(map(str, problem["loc"]))
        origins = [entry.origin for entry in entries if entry.path == place[: len(entry.path)]]
        where = f" in {origins[-1]}" if origins else ""
        raise SettingsError(f"Bad setting {'.'.join(place)}{where}: {problem['msg']}.") from None


def _typed_value(entry: _Entry) -> object:
    """Check an entry's key, and read a list or table that was given as text."""
    container = typing.get_origin(_type_at(entry))
    if not isinstance(entry.value, str) or container not in (tuple, list, dict):
        return entry.value
    if not entry.value.lstrip().startswith(("[", "{")):
        return [item.strip() for item in entry.value.split(",") if item.strip()]
    try:
        return json.loads(entry.value)
    except ValueError as error:
        key = ".".join(entry.path)
        raise SettingsError(f"Bad setting {key} in {entry.origin}: not valid JSON ({error}).") from None


def _type_at(entry: _Entry) -> Any:
    hint: Any = Settings
    for name in entry.path:
        if typing.get_origin(hint) is dict:
            hint = typing.get_args(hint)[1]
        elif dataclasses.is_dataclass(hint) and name in _field_types(hint):
            hint = _field_types(hint)[name]
        else:
            key = ".".join(entry.path)
            hint = _suggestion(key, list(known_keys()))
            raise SettingsError(f"Unknown setting {key} in {entry.origin}.{hint}")
    return hint


def _field_types(section: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(section)
    return {field.name: _required(hints[field.name]) for field in dataclasses.fields(section) if field.init}


def _required(hint: Any) -> Any:
    """`X` for `X | None`."""
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return typing.get_args(hint)[0] if is_union else hint


def _suggestion(name: str, known: list[str]) -> str:
    misplaced = [key for key in known if key.endswith("." + name.rpartition(".")[2])]
    closest = misplaced or difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    return f" Did you mean {closest[0]}?" if closest else ""
