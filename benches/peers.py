#!/usr/bin/env python3
"""Time another tool turning one collection into Parquet, and print the result as JSON.

A peer named *-tables writes a parent table and a child table per array, as unbson does. The others write one
nested file, an easier job. All use every core and Snappy; their start-up time is not counted.
"""

import argparse
import gzip
import importlib
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
CORES = len(os.sched_getaffinity(0))

Field = tuple[str, str, Any]
"""A name, its SQL expression and its Arrow type."""
Unnest = Callable[[str, str, str, str, str], str]


def table_queries(fields: list[Field], source: str, keys: list[str], unnest: Unnest) -> Iterator[str]:
    """SQL for the table of `fields`, then for the arrays below it."""
    import pyarrow.types as kind

    columns, arrays, pending = [], [], list(fields)
    while pending:
        name, sql, type_ = pending.pop(0)
        if kind.is_struct(type_):
            pending += [(f"{name}_{f.name}", f'{sql}."{f.name}"', f.type) for f in type_]
        elif kind.is_list(type_):
            arrays.append((name, sql, type_.value_type))
        else:
            columns.append(f'{sql} AS "c_{name}"')
    yield f"SELECT {', '.join(keys[len(keys) == 1 :] + columns)} FROM {source}"
    for name, sql, element in arrays:
        item, position = f"e{len(keys)}", f"p{len(keys)}"
        rows = unnest(", ".join(keys), sql, item, position, source)
        yield from table_queries([(name, item, element)], rows, [*keys, position], unnest)


def tables(schema: Iterable[Any], source: str, unnest: Unnest) -> Iterator[str]:
    return table_queries([(f.name, f'"{f.name}"', f.type) for f in schema], source, ['"_id"'], unnest)


def clickhouse(path: Path, out: str, normalize: bool = False) -> None:
    import chdb

    def unnest(keys: str, array: str, item: str, position: str, rows: str) -> str:
        joined = f"ARRAY JOIN {array} AS {item}, arrayEnumerate({array}) AS {position}"
        return f"(SELECT {keys}, {item}, {position} FROM {rows} {joined})"

    source = f"file('{path}', {'BSONEachRow' if '.bson' in path.suffixes else 'JSONEachRow'})"
    settings = f"SETTINGS max_threads={CORES}, output_format_parquet_compression_method='snappy'"
    queries: Iterable[str] = [f"SELECT * FROM {source}"]
    if normalize:
        queries = tables(chdb.query(f"SELECT * FROM {source} LIMIT 1", "ArrowTable").schema, source, unnest)
    for n, query in enumerate(queries):
        chdb.query(f"INSERT INTO FUNCTION file('{out}/{n}.parquet', Parquet) {query} {settings}")


def duckdb(path: Path, out: str, normalize: bool = False) -> None:
    import duckdb

    def unnest(keys: str, array: str, item: str, position: str, rows: str) -> str:
        return f"(SELECT {keys}, unnest({array}) AS {item}, generate_subscripts({array}, 1) AS {position} FROM {rows})"

    db = duckdb.connect(config={"threads": CORES, "autoinstall_known_extensions": False})
    source = f"read_json('{path}', map_inference_threshold=-1, field_appearance_threshold=0)"
    queries: Iterable[str] = [f"FROM {source}"]
    if normalize:
        db.execute(f"CREATE TEMP TABLE docs AS FROM {source}")
        queries = tables(db.sql("FROM docs LIMIT 0").to_arrow_table().schema, "docs", unnest)
    for n, query in enumerate(queries):
        db.execute(f"COPY ({query}) TO '{out}/{n}.parquet' (COMPRESSION snappy)")


def polars(path: Path, out: str) -> None:
    import polars

    polars.scan_ndjson(path, infer_schema_length=10_000).sink_parquet(f"{out}/0.parquet", compression="snappy")


def pymongoarrow(path: Path, out: str) -> None:
    import pyarrow.parquet
    from pymongoarrow.context import PyMongoArrowContext

    context = PyMongoArrowContext(None)
    context.process_bson_stream(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    pyarrow.parquet.write_table(context.finish(), f"{out}/0.parquet", compression="snappy")


def flatterer(path: Path, out: str) -> None:
    import flatterer

    flatterer.flatten(str(path), f"{out}/tables", csv=False, parquet=True, ndjson=True, threads=CORES)


def dlt(path: Path, out: str) -> None:
    import dlt

    os.environ["NORMALIZE__WORKERS"] = str(CORES)
    destination = dlt.destinations.filesystem(f"{out}/tables")
    pipeline = dlt.pipeline("bench", pipelines_dir=f"{out}/work", destination=destination)
    with open(path, "rb") as lines:
        pipeline.run(map(json.loads, lines), table_name="docs", loader_file_format="parquet")


class Peer(NamedTuple):
    convert: Callable[[Path, str], None]
    module: str
    """Imported before the clock starts."""
    reads: tuple[str, ...]


PEERS = {
    "clickhouse": Peer(clickhouse, "chdb", (".bson", ".json")),
    "clickhouse-tables": Peer(partial(clickhouse, normalize=True), "chdb", (".bson", ".json")),
    "duckdb": Peer(duckdb, "duckdb", (".json",)),
    "duckdb-tables": Peer(partial(duckdb, normalize=True), "duckdb", (".json",)),
    "polars": Peer(polars, "polars", (".json",)),
    "pymongoarrow": Peer(pymongoarrow, "pymongoarrow.lib", (".bson",)),
    "flatterer-tables": Peer(flatterer, "flatterer", (".json",)),
    "dlt-tables": Peer(dlt, "dlt", (".json",)),
}
SLOW_SECONDS = 3
"""What takes longer runs only twice. Once is too few, since a busy host can slow one run tenfold."""


def needs_another_run(seconds: list[float], runs: int) -> bool:
    return len(seconds) < runs and (len(seconds) < 2 or min(seconds) < SLOW_SECONDS)


def measure(peer: Peer, path: Path, runs: int) -> dict[str, float]:
    importlib.import_module(peer.module)
    seconds: list[float] = []
    while needs_another_run(seconds, runs):
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            peer.convert(path, out)
            seconds.append(time.perf_counter() - start)
            size = sum(file.stat().st_size for file in Path(out).rglob("*.parquet"))
    return {"seconds": statistics.median_low(seconds), "output_mb": size / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("file", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    print(json.dumps(measure(PEERS[args.peer], args.file.resolve(), args.runs)))


if __name__ == "__main__":
    main()
