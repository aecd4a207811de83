#!/usr/bin/env python3
"""Compares `--shards` with the router of a real cluster of two shards that hold orphans.

Each seed shards collections by keys of every type, ranged and hashed, and moves ranges while nothing cleans up behind
them. Later writes make the orphans stale. The dumps of the shards and the config server must give what mongos does,
and so must copies of their data folders. It needs a server of 5.1 or later, with mongos beside it.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from bson import Binary, Decimal128, Int64, ObjectId, Timestamp
from run import clear, differences, save_contents, unbson_contents
from seeds import parse_arguments, run_seeds
from server import Document, Server, become_primary, connect, free_port, start, wait_for_port

DOCUMENTS = 150
SHARD_KEYS: dict[str, Document] = {
    "ranged": {"k": 1},
    "hashed": {"k": "hashed"},
    "compound": {"in.side": 1, "k": 1},
    "mixed": {"in.side": 1, "k": "hashed"},
}


@contextmanager
def cluster(folder: Path, mongod: Path) -> Iterator[tuple[Server, dict[str, Server]]]:
    """Gives the router, and by name the config server and the shards."""
    with ExitStack() as stack:
        members = {}
        for name, role in [("cfg", "--configsvr"), ("a", "--shardsvr"), ("b", "--shardsvr")]:
            options = [role, f"--replSet={name}", "--wiredTigerCacheSizeGB=0.25", "--journalCommitInterval=1"]
            options.append("--setParameter=orphanCleanupDelaySecs=86400")
            member = stack.enter_context(start(folder / name, *options, mongod=str(mongod)))
            become_primary(member.port, name)
            members[name] = member
        port = free_port()
        command = [str(mongod.with_name("mongos")), f"--configdb=cfg/127.0.0.1:{members['cfg'].port}"]
        command += ["--bind_ip=127.0.0.1", f"--port={port}", "--nounixsocket"]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        stack.callback(process.kill)
        wait_for_port(port, process)
        client = stack.enter_context(connect(port))
        client.admin.command("balancerStop")
        for name in "ab":
            client.admin.command("addShard", f"{name}/127.0.0.1:{members[name].port}")
        yield replace(members["cfg"], client=client, port=port, process=process), members


def key_value(random: Random, depth: int = 0) -> Any:
    number = random.randint(-9, 9) * random.choice([1, 1, 2**53 + 1])
    values = [
        None,
        number,
        Int64(number),
        float(number),
        number / 10,
        Decimal128(str(number)),
        Decimal128(str(number / 10)),
        random.choice([float("inf"), float("-inf"), 2.0**63, -0.0, Decimal128("2.5"), Decimal128("1E+30")]),
        "".join(random.choices("aBé0", k=random.randrange(4))),
        Binary(random.randbytes(random.randrange(3)), random.choice([0, 128])),
        ObjectId(random.randbytes(12)),
        random.random() < 0.5,
        datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days=random.randint(-9, 9)),
        Timestamp(random.choice([1, 2**31 + 1]), random.randint(1, 3)),
    ]
    if depth < 2 and random.random() < 0.15:
        return {name: key_value(random, depth + 1) for name in random.sample("xy", random.randrange(3))}
    return random.choice(values)


def shard(router: Server, random: Random, key: Document, namespace: str) -> None:
    """Splits a collection that lies on `a`, and moves every other range to `b`."""
    admin = router.client.admin
    for _ in range(5):
        middle = {
            field: Int64(random.getrandbits(64) - 2**63) if kind == "hashed" else key_value(random)
            for field, kind in key.items()
        }
        # A range can start there already.
        admin.command("split", namespace, middle=middle, check=False)
    entry = router.client.config.collections.find_one({"_id": namespace}) or {}
    ranges = list(router.client.config.chunks.find({"$or": [{"ns": namespace}, {"uuid": entry["uuid"]}]}).sort("min"))
    for moved in [each for each in ranges if each["shard"] == "a"][random.randrange(2) :: 2]:
        admin.command("moveChunk", namespace, bounds=[moved["min"], moved["max"]], to="b")


def fill(router: Server, random: Random) -> None:
    admin, live = router.client.admin, router.client.live
    admin.command("enableSharding", "live", primaryShard="a")
    live.whole.insert_many({"_id": number} for number in range(DOCUMENTS))
    for name, key in SHARD_KEYS.items():
        for_each = ({"_id": n, "k": key_value(random), "in": {"side": key_value(random)}} for n in range(DOCUMENTS))
        live[name].insert_many(for_each)
        # A missing key counts as null.
        live[name].insert_many([{"_id": "none"}, {"_id": "flat", "in": 1}])
        live[name].create_index(list(key.items()))
        admin.command("shardCollection", f"live.{name}", key=key)
        shard(router, random, key, f"live.{name}")
        live[name].update_many({}, {"$set": {"moved": True}})
        live[name].delete_many({"_id": {"$mod": [7, 0]}})
    live.create_collection("series", timeseries={"timeField": "t", "metaField": "m"})
    moment = datetime(2024, 1, 1, tzinfo=UTC)
    live.series.insert_many({"t": moment, "m": random.choice([-1, 5, "a", "z"]), "_id": n} for n in range(DOCUMENTS))
    live.series.create_index("m")
    admin.command("shardCollection", "live.series", key={"m": 1})
    names = router.client.config.collections.distinct("_id")
    shard(router, random, {"meta": 1}, next(name for name in names if name.endswith(".series")))


def check(router: Server, members: dict[str, Server], unbson: Path, seed: int, folder: Path) -> tuple[list[str], int]:
    """Gives what differs, and how many documents were compared. Leaves `dumps` and `expected` in the folder."""
    clear(router)
    fill(router, Random(seed))
    expected = save_contents(router, folder / "expected")
    for name, member in members.items():
        # mongodump takes a config server's collections for a resharding, and then refuses --oplog.
        member.run("mongodump", f"--out={folder / 'dumps' / name}", *["--oplog"] * (name != "cfg"))
    with tempfile.TemporaryDirectory() as scratch:
        copies = Path(scratch) / "copies"
        for name, member in members.items():
            member.client.admin.command("fsync", lock=True)
            data = member.client.admin.command("getCmdLineOpts")["parsed"]["storage"]["dbPath"]
            shutil.copytree(data, copies / name, ignore=shutil.ignore_patterns("diagnostic.data", "*Preplog*"))
            member.client.admin.command("fsyncUnlock")
        faults = differences(expected, unbson_contents(unbson, copies, Path(scratch) / "of-copies", "--shards"))
        # mongodump finds a time series only on the shard that has its view.
        found = unbson_contents(unbson, folder / "dumps", Path(scratch) / "of-dumps", "--shards", "--exclude=series")
        faults += differences({name: held for name, held in expected.items() if name[1] != "series"}, found)
    stored = sum(members[shard].client.live[name].estimated_document_count() for shard in "ab" for name in SHARD_KEYS)
    if stored <= sum(expected["live", name].total() for name in SHARD_KEYS):
        faults.append("the shards hold no orphans, so nothing was shown")
    return faults, sum(documents.total() for documents in expected.values())


def main() -> int:
    arguments = parse_arguments(__doc__)
    mongod = Path(shutil.which(arguments.mongod) or arguments.mongod).resolve()
    with tempfile.TemporaryDirectory() as scratch, cluster(Path(scratch), mongod) as (router, members):
        return run_seeds(arguments, "cluster", partial(check, router, members, arguments.unbson))


if __name__ == "__main__":
    sys.exit(main())
