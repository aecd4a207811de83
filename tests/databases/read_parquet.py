"""Reads Parquet files with each installed reader, and prints as JSON what each one saw.

This runs in two environments, one with current readers and one with old ones.
"""

import json
import sys
import warnings
from datetime import UTC, datetime
from decimal import Decimal

import datafusion
import duckdb
import polars
import pyarrow
import pyarrow.parquet


def plain(value):
    match value:
        case datetime():
            return value.astimezone(UTC).isoformat()
        case list():
            return [plain(element) for element in value]
        case dict():
            return {name: plain(member) for name, member in value.items()}
        case Decimal():
            return format(value, "f")
        case float() | bytes():
            return repr(value)
    return value


def with_dictionaries(file):
    names = [column.path for column in pyarrow.parquet.ParquetFile(file).schema]
    return pyarrow.parquet.read_table(file, read_dictionary=names).to_pylist()


def with_duckdb(file):
    found = duckdb.read_parquet(file)
    return [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]


def with_datafusion(file):
    context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(1))
    return [row for batch in context.read_parquet(file).collect() for row in batch.to_pylist()]


READERS = {
    "pyarrow": lambda file: pyarrow.parquet.read_table(file).to_pylist(),
    "pyarrow's dictionaries": with_dictionaries,
    "duckdb": with_duckdb,
    "polars": lambda file: polars.read_parquet(file).to_dicts(),
    "datafusion": with_datafusion,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    json.dump({name: [plain(read(file)) for file in sys.argv[1:]] for name, read in READERS.items()}, sys.stdout)
