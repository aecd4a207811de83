"""Stands in for `bq`: sends its query or its load to the emulator at --api."""

import argparse
import json
import re
import sys
import urllib.error
import urllib.request

import pyarrow.parquet
from pyarrow import types

# The emulator does not parse keys; zetasql analyses them.
KEY = re.compile(r"^ALTER TABLE .* NOT ENFORCED;\n", re.MULTILINE)
# Nor does it apply the default dataset to every statement.
UNQUALIFIED = re.compile(r"\b(TABLE|TABLE IF EXISTS|TABLE IF NOT EXISTS|INTO|FROM) (`\w+`(?!\.)|INFORMATION_SCHEMA)")
# Its INFORMATION_SCHEMA misses a rename, but not a copy.
RENAME = re.compile(r"^ALTER TABLE (.*?)(`\w+`) RENAME TO (`\w+`);", re.MULTILINE)


def post(api, path, body):
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{api}/bigquery/v2/projects/test/{path}", json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            answer = json.load(response)
    except urllib.error.HTTPError as error:
        raise RuntimeError(error.read().decode()) from None
    if problem := answer.get("errors") or answer.get("status", {}).get("errorResult"):
        raise RuntimeError(problem)
    return answer


def query(api, dataset, sql):
    sql = UNQUALIFIED.sub(lambda name: f"{name[1]} `{dataset}`.{name[2]}", sql)
    options = {"useLegacySql": False, "formatOptions": {"useInt64Timestamp": True}}
    return post(api, "queries", {"query": sql, **options})


def inferred(ty):
    """The type that BigQuery documents for a Parquet column, under the options that load.sh passes."""
    if types.is_list(ty):
        return f"ARRAY<{inferred(ty.value_type)}>"
    if types.is_struct(ty):
        return f"STRUCT<{fields(ty)}>"
    if types.is_decimal(ty):
        return "NUMERIC" if ty.scale <= 9 and ty.precision - ty.scale <= 29 else "BIGNUMERIC"
    names = {"int32": "INT64", "int64": "INT64", "double": "FLOAT64", "bool": "BOOL", "string": "STRING"}
    return {**names, "binary": "BYTES", "timestamp[us, tz=UTC]": "TIMESTAMP"}[str(ty)]


def fields(struct):
    return ", ".join(f"`{field.name}` {inferred(field.type)}" for field in struct)


def create_from_file(table, file):
    """What a load job does first, and the emulator does not."""
    name = ".".join(f"`{part}`" for part in table.split("."))
    return f"CREATE TABLE IF NOT EXISTS {name} ({fields(pyarrow.parquet.read_schema(file))})"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--api")
    parser.add_argument("--dataset_id")
    known, rest = parser.parse_known_args()
    if "query" in rest:
        # One by one, so that an error names its statement.
        sql = RENAME.sub(r"CREATE TABLE \1\3 AS SELECT * FROM \1\2;\nDROP TABLE \1\2;", KEY.sub("", sys.stdin.read()))
        for statement in filter(str.strip, sql.split(";\n")):
            query(known.api, known.dataset_id, statement)
        return
    table, file = rest[-2:]
    query(known.api, known.dataset_id, create_from_file(table, file))
    dataset, _, name = table.rpartition(".")
    destination = {"projectId": "test", "datasetId": dataset or known.dataset_id, "tableId": name}
    load = {"sourceUris": [f"file://{file}"], "sourceFormat": "PARQUET", "destinationTable": destination}
    post(known.api, "jobs", {"configuration": {"load": load}})


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
