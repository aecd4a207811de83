"""Stands in for `clickhouse client`, which no package has: runs the script in the embedded engine, on --path."""

import argparse
import sys
from pathlib import Path

from chdb.session import Session

parser = argparse.ArgumentParser()
parser.add_argument("mode", choices=["client"])
parser.add_argument("--queries-file", type=Path, required=True)
parser.add_argument("--path", required=True)
arguments = parser.parse_args()

# The real client waits for the end of its input too, and takes what it finds there for rows.
assert sys.stdin.read() == ""
session = Session(arguments.path)
try:
    session.query("CREATE DATABASE IF NOT EXISTS test; USE test")
    # The embedded engine has no users, and so no row policies. A table takes the place of their list.
    session.query("CREATE DATABASE IF NOT EXISTS mock")
    session.query("CREATE TABLE IF NOT EXISTS mock.row_policies (short_name String, database String, table String) ENGINE Log")
    script = arguments.queries_file.read_text().replace("system.row_policies", "mock.row_policies")
    for statement in filter(str.strip, script.split(";\n")):
        _, named, chosen = statement.rpartition(" FORMAT ")
        result = session.query(statement, chosen if named and chosen in ("CSV", "TSV") else "Null")
        sys.stdout.buffer.write(result.bytes())
        sys.stdout.flush()
except RuntimeError as error:
    sys.exit(str(error))
finally:
    session.close()
