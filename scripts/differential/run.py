#!/usr/bin/env python3
"""Compares unbson with MongoDB on random time series, and on dumps taken during random writes.

Each seed fills a throwaway server, dumps it with --oplog while writing, and converts the dump. The documents must be
those that the server holds after `mongorestore --oplogReplay`. Needs pymongo and pyarrow, and mongodump and
mongorestore on the PATH.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random

import bson
import pyarrow.parquet
from bson import CodecOptions, DatetimeConversion, json_util
from bson.raw_bson import RawBSONDocument
from seeds import parse_arguments, run_seeds
from server import Document, Server, start
from writes import DATABASES, Writer

# By database and collection, the documents as BSON.
Contents = dict[tuple[str, str], Counter[bytes]]

JSON_OPTIONS = json_util.CANONICAL_JSON_OPTIONS.with_options(datetime_conversion=DatetimeConversion.DATETIME_MS)
SERVER_OPTIONS = [
    "--wiredTigerCacheSizeGB=0.5",
    "--journalCommitInterval=1",
    # Allows prepared transactions outside a sharded cluster.
    "--setParameter=enableTestCommands=1",
    "--setParameter=maxNumberOfTransactionOperationsInSingleOplogEntry=3",
]


def encode(document: Document) -> bytes:
    """Keeps types and field order, but for a measurement's own fields, whose order a bucket does not record."""
    return bson.encode(dict(sorted(document.items())) if "t" in document else document)


def server_contents(server: Server) -> Contents:
    return {
        (database, name): Counter(map(encode, server.client[database][name].find()))
        for database in DATABASES
        for name in server.client[database].list_collection_names()
        if not name.startswith("system.")
    }


def save_contents(server: Server, folder: Path) -> Contents:
    """Also writes them to the folder, as a dump."""
    contents = server_contents(server)
    for (database, name), documents in contents.items():
        (folder / database).mkdir(parents=True, exist_ok=True)
        (folder / database / f"{name}.bson").write_bytes(b"".join(documents.elements()))
    return contents


def unbson_contents(unbson: Path, dump: Path, out: Path, *options: str) -> Contents:
    command = [str(unbson), "convert", str(dump), "-o", str(out), "--keep-document", "--nested=json", *options]
    subprocess.run(command, check=True, capture_output=True, text=True)
    contents: Contents = {}
    for table in json.loads((out / "manifest.json").read_text())["targets"]["duckdb"]["tables"]:
        if table["parent"] is None:
            files = [out / file for file in table["files"]]
            texts = pyarrow.parquet.read_table(files, columns=["_document"])[0].to_pylist()
            documents = (json_util.loads(text, json_options=JSON_OPTIONS) for text in texts)
            contents[table["database"], table["collection"]] = Counter(map(encode, documents))
    return contents


def dump_during_writes(writer: Writer, options: list[str]) -> None:
    """Halts mongodump for a burst of writes each time that it reports a step, so that writes fall in every phase."""
    command, log = writer.server.command("mongodump", "--oplog", "--numParallelCollections=1", *options), ""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as dump:
        try:
            for line in dump.stderr or []:
                log += line
                for _ in range(3 * ("writing" in line)):
                    dump.send_signal(signal.SIGSTOP)
                    for _ in range(12):
                        writer.write()
                    dump.send_signal(signal.SIGCONT)
                    time.sleep(0.001)
            if dump.wait():
                raise subprocess.CalledProcessError(dump.returncode, command, stderr=log)
        finally:
            dump.kill()


def extend_oplog(writer: Writer, path: Path) -> None:
    """mongodump refuses renames, so they come after it, and the oplog is carried on as for a point-in-time restore."""
    for _ in range(4):
        writer.rename()
        for _ in range(20):
            writer.write()
        writer.settle()
    raw = CodecOptions(RawBSONDocument)
    start = bson.decode_all(path.read_bytes(), raw)[0]["ts"]
    entries = writer.server.client.local["oplog.rs"].with_options(codec_options=raw).find({"ts": {"$gte": start}})
    path.write_bytes(b"".join(entry.raw for entry in entries))


def clear(server: Server) -> None:
    for database in DATABASES:
        server.client.drop_database(database)


def differences(expected: Contents, found: Contents) -> list[str]:
    lines = []
    for name in sorted(expected.keys() | found.keys()):
        for side, one, other in [("the server", expected, found), ("unbson", found, expected)]:
            if name not in other:
                lines += [f"{name}: only {side} has the collection"] * (name in one)
            elif extra := one.get(name, Counter()) - other[name]:
                example = json_util.dumps(bson.decode(min(extra), JSON_OPTIONS))
                lines.append(f"{name}: only {side} has {extra.total()} documents, such as {example:.2000}")
    return lines


def check(server: Server, restored: Server, unbson: Path, seed: int, folder: Path) -> tuple[list[str], int]:
    """Gives what differs, and how many documents were compared. Leaves `dump` and `expected` in the folder."""
    clear(server)
    writer, dump = Writer(server, Random(seed), restorable=seed % 3 != 2), folder / "dump"
    form = [f"--archive={dump}", "--gzip"] if seed % 3 == 0 else [f"--out={dump}"]
    writer.fill()
    dump_during_writes(writer, form)
    writer.settle()
    if not writer.restorable:
        # This oplog ends at the present, so the server itself holds the answer.
        extend_oplog(writer, dump / "oplog.bson")
    else:
        server = restored
        clear(server)
        server.run("mongorestore", "--oplogReplay", "--writeConcern=1", *(o.replace("--out", "--dir") for o in form))
    expected = save_contents(server, folder / "expected")
    with tempfile.TemporaryDirectory() as scratch:
        found = unbson_contents(unbson, dump, Path(scratch) / "out")
    return differences(expected, found), sum(documents.total() for documents in expected.values())


def main() -> int:
    arguments = parse_arguments(__doc__)
    with (
        tempfile.TemporaryDirectory() as scratch,
        start(Path(scratch) / "data", *SERVER_OPTIONS, mongod=arguments.mongod, replica_set=True) as server,
        start(Path(scratch) / "restored", *SERVER_OPTIONS, mongod=arguments.mongod) as restored,
    ):
        name = "server-{}.{}".format(*server.version)
        return run_seeds(arguments, name, partial(check, server, restored, arguments.unbson))


if __name__ == "__main__":
    sys.exit(main())
