"""Other programs read the Parquet files, in every layout and codec, and can trust their footers."""

import json
import math
import shutil
import subprocess
import sys
from decimal import Decimal

import documents
import pyarrow.compute
import pyarrow.parquet
import pytest
from bson import Decimal128
from output import ROOT, Output
from pyiceberg.catalog.sql import SqlCatalog
from servers import program

PRECISIONS = range(1, 39)
MAPPING = """
[collections.sales]
primary_key = ["store", "number"]
[collections.decimals.fields]
""" + "".join(f'p{digits} = {{ type = "decimal({digits},0)" }}\n' for digits in PRECISIONS)


def extremes(digits):
    """A Decimal128 has 34 digits, and an exponent."""
    largest = Decimal("9" * min(digits, 34) + "0" * (digits - 34))
    return [largest, largest.copy_negate(), Decimal(0), Decimal(-1)]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("input")
    (folder / "mapping.toml").write_text(MAPPING)
    values = {name: documents.VALUES[name] for name in ("doubles", "ints", "longs", "amounts", "bools", "ids", "uuids")}
    values |= {
        "texts": documents.TEXTS[:-2],
        "long_texts": ["a", "z" * 200],
        "finite": [0.0, 1.5, -2.25],
        "binaries": documents.VALUES["binaries"][:-1],
        "dates": [documents.DatetimeMS(millis) for millis in (-1, 1_583_629_200_123)],
    }
    rows = [{"_id": n, **{name: some[n % len(some)] for name, some in values.items()}} for n in range(1000)]
    return documents.write(
        folder / "in",
        repeated=rows,
        distinct=[{"_id": f"text {n * 7919 % 1000}", "rare": None if n % 50 else n / 4} for n in range(1000)],
        nested=[{"_id": 0, **values, "inner": rows[0], "items": rows[:3]}, {"_id": 1}],
        sales=[{"_id": n, "store": store, "number": n, "items": [1, 2]} for n, store in enumerate("AABC")],
        decimals=[{"_id": n, **{f"p{d}": Decimal128(extremes(d)[n]) for d in PRECISIONS}} for n in range(4)],
    )


@pytest.fixture(scope="module")
def files(source, tmp_path_factory):
    """Each table's file, by layout, codec and name."""
    found = {}
    for layout in ("tables", "flatten", "json", "native"):
        for codec in ("snappy", "zstd", "none"):
            options = ["--nested", layout, "--compression", codec, "--mapping", source.parent / "mapping.toml"]
            output = Output.convert(source, tmp_path_factory.mktemp("out"), "duckdb", *options)
            found |= {(layout, codec, table["name"]): output.folder / table["files"][0] for table in output.tables}
    return found


def test_old_and_new_readers_see_the_same_rows(files):
    expected = None
    for python in (sys.executable, program("python-with-old-readers")):
        command = [python, ROOT / "tests/databases/read_parquet.py", *files.values()]
        for reader, tables in json.loads(subprocess.check_output(command)).items():
            expected = expected or tables
            for file, rows, expected_rows in zip(files, tables, expected, strict=True):
                same = rows == expected_rows
                assert same, (python, reader, file)
    tables = dict(zip(files, expected, strict=True))
    assert [row["sales_store"] for row in tables["tables", "snappy", "sales_items"]] == list("AAAABBCC")
    for digits in PRECISIONS:
        assert [Decimal(row[f"p{digits}"]) for row in tables["tables", "zstd", "decimals"]] == extremes(digits)


def test_bounds_are_the_least_and_greatest_value(files):
    unbounded = set()
    for name in ("repeated", "distinct", "decimals", "sales_items"):
        file = pyarrow.parquet.ParquetFile(files["tables", "snappy", name])
        table = file.read()
        for number, column in enumerate(table.column_names):
            statistics = file.metadata.row_group(0).column(number).statistics
            assert statistics.null_count == table[column].null_count
            if statistics.has_min_max:
                bounds = pyarrow.compute.min_max(table[column]).as_py()
                assert (statistics.min, statistics.max) == (bounds["min"], bounds["max"]), column
            else:
                unbounded.add(column)
    assert unbounded == {"doubles", "long_texts", "binaries"}, "only NaN, a long text and binary go without"


def test_decimals_have_the_usual_physical_types_and_iceberg_takes_them(files, tmp_path):
    file = shutil.copy(files["tables", "snappy", "decimals"], tmp_path)
    for digits, column in zip(PRECISIONS, list(pyarrow.parquet.ParquetFile(file).schema)[1:], strict=True):
        if digits <= 18:
            assert column.physical_type == ("INT32" if digits <= 9 else "INT64")
        else:
            assert column.length == math.ceil((math.log2(10**digits) + 1) / 8)
    catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.decimals", pyarrow.parquet.read_schema(file))
    table.add_files([file])
    assert table.scan().to_arrow().to_pylist() == pyarrow.parquet.read_table(file).to_pylist()
