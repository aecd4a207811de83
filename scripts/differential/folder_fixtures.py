#!/usr/bin/env python3
"""Makes the small data folders of testdata/data-folders.tar.gz, each with what a server holds after starting on it.

A case is `data` and `expected`. Files that unbson does not read are left out.
"""

import argparse
import shutil
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bson import Int64
from data_folders import SMALL_PAGES
from run import SERVER_OPTIONS, save_contents
from server import Document, Server, start

# By name: whether the server is a member of a replica set, how it ends, and its further options.
CASES = {
    "stopped": (True, "stop", ["--directoryperdb", "--wiredTigerDirectoryForIndexes"]),
    "killed-standalone": (False, "kill", ["--wiredTigerJournalCompressor=zlib"]),
    "killed-member": (True, "kill", []),
    "backup-cursor": (True, "lock", ["--wiredTigerJournalCompressor=zstd"]),
}
UNREAD = shutil.ignore_patterns("index*", "*Preplog*", "*Tmplog*", "diagnostic.data", "sizeStorer.wt")


def order(number: int) -> Document:
    """Long enough for the server to record an update as a patch."""
    return {"_id": number, "paid": 0, "note": "note " * (600 if number % 50 == 0 else 220), "lines": [number]}


def fill(server: Server) -> None:
    live = server.client.live
    for name, settings in [
        ("orders", f"block_compressor=snappy,{SMALL_PAGES}"),
        ("plain", "block_compressor=none"),
        ("zlib", "block_compressor=zlib"),
        ("zstd", "block_compressor=zstd"),
    ]:
        live.create_collection(name, storageEngine={"wiredTiger": {"configString": settings}})
        live[name].insert_many(map(order, range(200 if name == "orders" else 40)))
    live.orders.create_index([("paid", 1), ("lines", -1)], name="by_payment")
    live.create_collection("empty")
    live.create_collection("recent", capped=True, size=4096)
    live.command("create", "unpaid", viewOn="orders", pipeline=[{"$match": {"paid": 0}}])
    for name in ["ledger", "old_name", "dropped"]:
        live[name].insert_many({"_id": number, "sum": 0} for number in range(5))
    if server.version >= (6, 0):
        engine = {"wiredTiger": {"configString": f"{SMALL_PAGES},leaf_key_max=100"}}
        live.create_collection("clustered", clusteredIndex={"key": {"_id": 1}, "unique": True}, storageEngine=engine)
        live.clustered.insert_many({"_id": f"customer {number:03}" + "k" * (number % 9 * 20)} for number in range(150))
        live.create_collection("readings", timeseries={"timeField": "t", "metaField": "m"})
        first = datetime(2026, 1, 1, tzinfo=UTC)
        live.readings.insert_many({"t": first + timedelta(seconds=n), "m": {"site": n % 2}, "v": n} for n in range(50))
        live.readings.create_index([("m.site", 1), ("t", -1)], name="by_site")


def change(server: Server, turn: int) -> None:
    """Writes to orders that overlap with those of the other turns."""
    orders = server.client.live.orders
    orders.update_many({"_id": {"$mod": [3, 0]}}, {"$inc": {"paid": 1}})
    orders.update_many({"_id": {"$mod": [7, turn]}}, {"$push": {"lines": turn}})
    orders.delete_many({"_id": {"$mod": [11, turn]}})
    server.client.live.recent.insert_many({"_id": 10 * turn + n, "text": "t" * 200} for n in range(10))
    orders.insert_many(map(order, range(200 + 10 * turn, 210 + 10 * turn)))


def transact(server: Server, *commands: Document) -> Document:
    for command in commands:
        database = "live" if "ledger" in command.values() else "admin"
        command = command | {"txnNumber": Int64(1 << 40), "autocommit": False}
        reply = server.client[database].command(command, session=server.session)
    return reply


def evict(server: Server) -> None:
    """Has the server write its pages as they are, with prepared values."""
    for size in ["1MB", "500MB"]:
        server.client.admin.command("setParameter", wiredTigerEngineRuntimeConfig=f"cache_size={size}")
        time.sleep(1)


def write(server: Server, is_member: bool, ending: str) -> None:
    admin, live = server.client.admin, server.client.live
    fill(server)
    change(server, 0)
    if is_member:
        # This transaction has entries before the checkpoint, and commits after it.
        changes: list[Document] = [
            {"update": "ledger", "updates": [{"q": {"_id": n}, "u": {"$inc": {"sum": n}}} for n in range(3)]},
            {"insert": "ledger", "documents": [{"_id": "stays"}, {"_id": "goes"}]},
            {"delete": "ledger", "deletes": [{"q": {"_id": id}, "limit": 1} for id in [2, 4, "goes"]]},
        ]
        changes[0]["startTransaction"] = True
        prepared = transact(server, *changes, {"prepareTransaction": 1, "writeConcern": {"w": "majority"}})
        evict(server)
        live.plain.insert_one(order(99))
        admin.command("appendOplogNote", data={}, writeConcern={"w": "majority"})
        # From here on no write reaches a majority, so the checkpoint holds writes past its timestamp.
        admin.command("configureFailPoint", "disableSnapshotting", mode="alwaysOn")
    change(server, 1)
    change(server, 2)
    admin.command("fsync")
    if is_member:
        commit = {"commitTransaction": 1, "commitTimestamp": prepared["prepareTimestamp"], "writeConcern": {"w": 1}}
        transact(server, commit)
    change(server, 3)
    live.old_name.rename("new_name")
    live.dropped.drop()
    live.created.insert_one({"_id": "late"})
    live.command("insert", "created", documents=[{"_id": "last"}], writeConcern={"w": 1, "j": True})
    if ending == "lock":
        admin.command("fsync", lock=True)
    elif ending == "stop":
        server.process.terminate()
        server.process.wait()


def make(name: str, mongod: str, into: Path) -> None:
    is_member, ending, own_options = CASES[name]
    options = [*SERVER_OPTIONS, "--wiredTigerEngineConfigString=log=(file_max=100KB)", *own_options]
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        with start(data, *options, mongod=mongod, replica_set=is_member) as server:
            write(server, is_member, ending)
        for file in ["WiredTiger.turtle", "WiredTiger.wt"] * (ending == "lock"):
            (data / file).unlink()
        case = into / "{}-{}.{}".format(name, *server.version)
        shutil.copytree(data, case / "data", ignore=UNREAD)
        with start(data, *options, mongod=mongod, replica_set=is_member, port=server.port) as recovered:
            save_contents(recovered, case / "expected")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the cases go")
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--mongod", default="mongod", help="the server to run")
    arguments = parser.parse_args()
    for case_name in arguments.cases:
        make(case_name, arguments.mongod, arguments.folder)
