"""Stands in for `snow sql`: runs the script in fakesnow, on the data at --path."""

import argparse
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import fakesnow
import snowflake.connector

# fakesnow has no time zone setting, and its engine cannot add a foreign key.
UNSUPPORTED = [r"^ALTER SESSION", r"^ALTER TABLE .* ADD FOREIGN KEY"]


@contextmanager
def connect(path):
    with (
        fakesnow.patch(db_path=path, nop_regexes=UNSUPPORTED),
        snowflake.connector.connect(database="test", schema="public") as connection,
    ):
        yield connection


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["sql"])
    parser.add_argument("--enable-templating", choices=["NONE"], required=True)
    parser.add_argument("--filename", type=Path, required=True)
    parser.add_argument("--path", required=True)
    arguments = parser.parse_args()
    with connect(arguments.path) as connection:
        for statement in filter(str.strip, arguments.filename.read_text().split(";\n")):
            try:
                connection.cursor().execute(statement.strip())
            except Exception as error:  # noqa: BLE001 - the emulator lets its engine's errors through
                sys.exit(f"{error}\nin: {statement:.2000}")
