"""Reads a MongoDB backup as typed relational tables, with no server and no network.

    dump = unbson.open("backup.archive.gz", include=["shop.*"])
    polars.DataFrame(dump["orders_items"])

Keyword arguments are the options of the command line, with `_` for `-`. `True` sets a flag, and a list repeats an option.
"""

import json
import os
from collections.abc import Sequence
from typing import Any

from . import _native
from ._errors import ConflictError, Error, InputError, UnknownNameError, UsageError
from ._native import Dump, Schema, Table

__all__ = [
    "ConflictError",
    "Dump",
    "Error",
    "InputError",
    "Schema",
    "Table",
    "UnknownNameError",
    "UsageError",
    "convert",
    "open",
    "verify",
]
__version__ = _native.VERSION

_Path = str | os.PathLike[str]
_Paths = _Path | Sequence[_Path]
_Option = _Paths | int | bool | None


def open(inputs: _Paths, **options: _Option) -> Dump:
    """Opens one input or a list of them, and reads every document to find the tables.

    It takes the options of `unbson plan`, such as `include`, `where`, `mapping`, `nested` and `threads`.
    """
    return Dump(_words(_listed(inputs), options))


def convert(inputs: _Paths, out: _Path, **options: _Option) -> dict[str, Any]:
    """Writes tables, DDL and load scripts into the folder `out`. Returns what `unbson convert --json` prints."""
    return json.loads(_native.convert(_words(_listed(inputs), {"out": out, **options})))


def verify(out: _Path, inputs: _Paths = (), **options: _Option) -> dict[str, Any]:
    """Compares the tables in `out` with the inputs. Returns what `unbson verify --json` prints, and `passed`."""
    result = json.loads(_native.verify(_words([out, *_listed(inputs)], options)))
    return {"passed": result["difference_count"] == 0, **result}


def _listed(value: object) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _words(paths: Sequence[_Path], options: dict[str, _Option]) -> list[str]:
    """The command line that these arguments stand for."""
    words = []
    for name, values in options.items():
        option = "--" + name.replace("_", "-")
        # To leave the option out would select everything, where an empty list selects nothing.
        if name == "include" and not _listed(values):
            raise UsageError("include is empty, so it would read nothing; pass None to read all")
        for value in _listed(values):
            if value is None or value is False:
                continue
            elif value is True:
                words.append(option)
            elif isinstance(value, str | int | os.PathLike):
                words.append(f"{option}={value if isinstance(value, int) else os.fspath(value)}")
            else:
                raise TypeError(f"{name} takes text, a path, a number or a list of those, not {type(value).__name__}")
    return [*words, "--", *(os.fspath(path) for path in paths)]
