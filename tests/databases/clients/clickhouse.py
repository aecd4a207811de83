"""Stands in for `clickhouse client`: runs the script in the embedded engine, on the data at --path."""

import argparse
import sys
from pathlib import Path

from chdb.session import Session

parser = argparse.ArgumentParser()
parser.add_argument("mode", choices=["client"])
parser.add_argument("--queries-file", type=Path, required=True)
parser.add_argument("--path", required=True)
arguments = parser.parse_args()

session = Session(arguments.path)
try:
    session.query("CREATE DATABASE IF NOT EXISTS test; USE test")
    session.query(arguments.queries_file.read_text())
except RuntimeError as error:
    sys.exit(str(error))
finally:
    session.close()
