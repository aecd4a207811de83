"""An output folder: making it, loading it, and reading its data files without unbson's help."""

import base64
import gzip
import json
import os
import re
import subprocess
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet

ROOT = Path(__file__).resolve().parents[2]
UNBSON = os.environ.get("UNBSON", str(ROOT / "target/release/unbson"))
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FIELD = re.compile(r'((?:"[^"]*"|[^,\n"])*+)([,\n])')
QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
ELEMENT = re.compile(r'"((?:[^"\\]|\\.)*)"|([^,]+)', re.DOTALL)


class Output:
    def __init__(self, folder, target):
        self.folder, self.target = folder, target
        self.plan = json.loads((folder / "manifest.json").read_text())["targets"][target]
        self.tables = self.plan["tables"]

    @classmethod
    def convert(cls, source, folder, target, *options):
        command = [UNBSON, "convert", source, "-o", folder, "--target", target, *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return cls(folder, target)

    def table(self, name):
        return next(table for table in self.tables if table["name"] == name)

    def script(self, name):
        return self.folder / self.target / name

    def run(self, *arguments, env, cwd):
        command = [self.script("load.sh"), *arguments]
        return subprocess.run(
            command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )

    def try_load(self, database, *options):
        return self.run(*options, "--", *database.arguments(), env=database.env, cwd=database.folder)

    def load(self, database, *options):
        done = self.try_load(database, *options)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        return done

    def file_rows(self, table):
        """The rows of the table's files, as `plain` gives them."""
        rows = []
        for file in table["files"]:
            path = self.folder / file
            if path.suffix == ".parquet":
                rows += zip(*(column.to_pylist() for column in pyarrow.parquet.read_table(path).columns), strict=True)
            else:
                rows += csv_rows(path, table["columns"], self.plan["csv"])
        return plain_rows(table, rows)

    def loaded_rows(self, database):
        """The rows of each table in the database, as `plain` gives them."""
        selects = [
            f"SELECT {', '.join(database.quote(column['name']) for column in table['columns'])} "
            f"FROM {database.quote(table.get('schema'), table['name'])}"
            for table in self.tables
        ]
        return [plain_rows(*pair) for pair in zip(self.tables, database.query(*selects), strict=True)]

    def assert_loaded(self, database):
        """Every value of every data file is in the database, and no other."""
        for table, rows in zip(self.tables, self.loaded_rows(database), strict=True):
            assert_same_rows(table, rows, self.file_rows(table))


def assert_same_rows(table, rows, expected):
    assert len(rows) == len(expected) == table["rows"], table["name"]
    for row, expected_row in zip(rows, expected, strict=True):
        for name, value in expected_row.items():
            # Not an assertion on the values themselves, which pytest would take minutes to diff.
            same = row[name] == value
            assert same, f"{table['name']}.{name}: {row[name]!r:.300} should be {value!r:.300}"


def plain_rows(table, rows):
    columns = table["columns"]
    rows = [{c["name"]: plain(value, c) for c, value in zip(columns, row, strict=True)} for row in rows]
    return sorted(rows, key=lambda row: [row[name] for name in table["key"]])


def plain(value, column):
    """One Python value for each value of a manifest type, however a file or a driver spells it."""
    if value is None:
        return None
    if isinstance(value, bytes) and column["type"] not in ("binary", "uuid"):
        value = value.decode()
    match column["type"]:
        case "int":
            return int(value)
        case "bool":
            return bool(int(value))
        case "double":
            return repr(float(value))
        case "decimal":
            return Decimal(value)
        case "date":
            moment = datetime.fromisoformat(value) if isinstance(value, str) else value
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / timedelta(milliseconds=1)
        case "date_us":
            moment = datetime.fromisoformat(value) if isinstance(value, str) else value
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        case "day":
            return str(value)
        case "uuid":
            return str(uuid.UUID(bytes=value) if isinstance(value, bytes) else value)
        case "json":
            return json.loads(value, parse_float=Decimal, object_pairs_hook=lambda pairs: ("object", by_key(pairs)))
        case "list":
            return [plain(element, column["element"]) for element in value]
        case "struct":
            return {field["name"]: plain(value[field["name"]], field) for field in column["fields"]}
    return value


def by_key(pairs):
    return sorted(pairs, key=lambda pair: pair[0])


def csv_rows(path, columns, style):
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    rows, row = [], []
    for field, end in FIELD.findall(text):
        row.append(field)
        if end == "\n":
            rows.append(row)
            row = []
    return [[csv_value(*pair, style) for pair in zip(row, columns, strict=True)] for row in rows[1:]]


def csv_value(field, column, style):
    if field == style["null"]:
        return None
    field = QUOTED.sub(lambda quoted: quoted[1].replace('""', '"'), field)
    if column["type"] == "list":
        elements = ELEMENT.findall(field[1:-1])
        texts = [None if bare == "NULL" else bare or re.sub(r"(?s)\\(.)", r"\1", quoted) for quoted, bare in elements]
        return [None if text is None else unspelled(text, column["element"], style) for text in texts]
    return unspelled(field, column, style)


def unspelled(text, column, style):
    match column["type"], style["binary"], style["text"]:
        case "binary", "base64", _:
            return base64.b64decode(text)
        case "binary", _, _:
            return bytes.fromhex(text.removeprefix("\\x"))
        case "string" | "json", _, "guard_backslash":
            return text.removeprefix("\\")
        case "string" | "json", _, "ascii_or_utf16_hex" if text.startswith("0x"):
            return bytes.fromhex(text[2:]).decode("utf-16-le")
    return text
