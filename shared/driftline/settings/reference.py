"""Writes the settings page: `python -m driftline.settings.reference > docs/settings.md`."""

import ast
import dataclasses
import inspect
import itertools
import json
import typing
from collections.abc import Iterator
from typing import Any

from driftline.settings import Settings

_INTRODUCTION = """\
# Settings

<!-- Generated from shared/driftline/settings/ by `python -m driftline.settings.reference > docs/settings.md`. -->

The defaults are meant to suit every stream. Settings come from three places, each overriding the one before:

| Place | Example |
|---|---|
| A TOML file: `--config FILE`, else the one named by `DRIFTLINE_CONFIG`, else `driftline.toml` in the current folder | `[records]`<br>`label = "outcome"` |
| A variable `DRIFTLINE_<SECTION>_<KEY>` | `DRIFTLINE_RECORDS_LABEL=outcome` |
| `--set section.key=value`, then a command's own flags | `--set records.label=outcome` |

In a variable or flag, write a list as `a,b,c` or in JSON, and a table in JSON. `--set` also reaches one entry of
a table, as in `--set records.streams.orders.label=outcome`. `DRIFTLINE_BROKER` is short for `DRIFTLINE_KAFKA_BROKER`.

An unknown key, or an unknown `DRIFTLINE_` variable, is an error that names it. The exceptions are
`DRIFTLINE_DATA` (see [replay](replay.md#sources)), `DRIFTLINE_REFERENCE` (used by the tests) and the variables
that Kubernetes adds for services, such as `DRIFTLINE_DRIFT_SERVICE_HOST`. Give passwords in a variable or the
file, since other users of a machine can read a command line.
"""  # noqa: E501


def settings_page() -> str:
    return "\n".join([_INTRODUCTION, *_sections(Settings, "")])


def _sections(section: Any, name: str) -> Iterator[str]:
    hints, meanings = typing.get_type_hints(section), _attribute_docstrings(section)
    fields = [field for field in dataclasses.fields(section) if field.init]
    if plain := [field for field in fields if not dataclasses.is_dataclass(hints[field.name])]:
        rows = [
            f"| `{field.name}` | {_default(field)} | {_meaning(meanings[field.name], hints[field.name])} |\n"
            for field in plain
        ]
        yield f"## [{name}]\n\n| Key | Default | Meaning |\n|---|---|---|\n{''.join(rows)}"
    for field in fields:
        if field not in plain:
            yield from _sections(hints[field.name], f"{name}.{field.name}".lstrip("."))


def _attribute_docstrings(section: type) -> dict[str, str]:
    docstrings = {}
    for base in filter(dataclasses.is_dataclass, reversed(section.__mro__)):
        for pair in itertools.pairwise(typing.cast(Any, ast.parse(inspect.getsource(base)).body[0]).body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    docstrings[name] = " ".join(text.split())
    return docstrings


def _default(field: dataclasses.Field[Any]) -> str:
    value = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    return "not set" if value is None else f"`{json.dumps(value, default=str)}`"


def _meaning(docstring: str, hint: Any) -> str:
    if typing.get_origin(hint) is typing.Literal:
        docstring += " One of " + ", ".join(f"`{choice}`" for choice in typing.get_args(hint)) + "."
    return docstring.replace("|", r"\|")


if __name__ == "__main__":
    print(settings_page(), end="")
