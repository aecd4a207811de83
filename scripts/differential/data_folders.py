#!/usr/bin/env python3
"""Compares unbson with MongoDB on the data folders that random writes leave.

Each seed writes to a throwaway server, and then stops it, copies its files under fsyncLock, or kills it at a random
moment. The tables must equal what a server holds that is started on those files, and the files must be unchanged.
Four seeds in a row share a folder, so it has been through restarts. Needs pymongo and pyarrow.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from threading import Event, Thread

import pymongo
from pymongo.errors import PyMongoError
from run import SERVER_OPTIONS, clear, differences, save_contents, unbson_contents
from seeds import parse_arguments, run_seeds
from server import Document, Server, start
from writes import Writer

COMPRESSORS = ["snappy", "zstd", "zlib", "none"]
# Pages this small give deep trees, values in blocks of their own, and evictions during a checkpoint.
SMALL_PAGES = "leaf_page_max=4KB,memory_page_max=16KB,leaf_value_max=2KB,prefix_compression=true"
BULK_IDS = 3000


@dataclass
class Setup:
    """How the server of one folder runs. Eight folders in a row have every compressor in both kinds of server."""

    replica_set: bool
    options: list[str]

    @staticmethod
    def of(number: int, can_skip_journal: bool) -> "Setup":
        random, compressor = Random(number), COMPRESSORS[(number + number // 4) % 4]
        options = [
            *SERVER_OPTIONS,
            "--setParameter=diagnosticDataCollectionEnabled=false",
            f"--wiredTigerCollectionBlockCompressor={compressor}",
            f"--wiredTigerJournalCompressor={compressor}",
            "--wiredTigerEngineConfigString=log=(file_max=1MB)",
        ]
        if random.random() < 0.5:
            # Pages then go to disk with writes that are prepared, or not committed for the checkpoint.
            options[-1] += ",cache_size=12MB,debug_mode=(eviction=true)"
        options += [flag for flag in ["--directoryperdb", "--wiredTigerDirectoryForIndexes"] if random.random() < 0.3]
        if random.random() < 0.6:
            options.append(f"--wiredTigerCollectionConfigString={SMALL_PAGES},dictionary={random.choice([0, 50])}")
        if number % 4 == 3:
            # So small that the server truncates it all the time.
            options.append("--oplogSize=1")
        if number % 4 == 2 and can_skip_journal:
            options = [option for option in options if "journal" not in option.lower() and "log=" not in option]
            options.append("--nojournal")
        return Setup(replica_set=number % 2 == 1, options=options)


class Churn:
    """Writes beside the main writer's, to collections that span many pages."""

    def __init__(self, server: Server, random: Random) -> None:
        self.random, self.live = random, server.client.live
        self.names = ["bulk"]
        if server.version >= (6, 0):
            self.live.create_collection("clustered", clusteredIndex={"key": {"_id": 1}, "unique": True})
            self.names.append("clustered")
        # An older member forgets the collection's size in a crash, and then keeps documents past the cap.
        is_sure = server.version >= (5, 0) or "setName" not in server.client.admin.command("isMaster")
        self.live.create_collection("capped", capped=True, size=20_000 if is_sure else 1 << 30)
        for name in self.names:
            self.live[name].insert_many(map(self.document, range(BULK_IDS)))

    def document(self, number: int) -> Document:
        size = self.random.choices([10, 600, 5000], [10, 10, 1])[0]
        return {"_id": f"key {number:05}", "n": 0, "text": "a", "pad": self.random.randbytes(8).hex() * (size // 8)}

    def write(self) -> None:
        collection, first = self.live[self.random.choice(self.names)], self.random.randrange(BULK_IDS)
        last = first + self.random.choice([1, 10, 200])
        some = {"_id": {"$gte": f"key {first:05}", "$lt": f"key {last:05}"}}
        writes: list[Callable[[], object]] = [
            lambda: collection.update_many(some, {"$inc": {"n": 1}}),
            lambda: collection.update_many(some, {"$set": {"text": "b" * self.random.randrange(20)}}),
            lambda: collection.delete_many(some),
            lambda: collection.insert_many(map(self.document, range(first, last)), ordered=False),
            lambda: self.live.capped.insert_many({"n": n, "pad": "c" * 200} for n in range(first, last)),
        ]
        with suppress(pymongo.errors.BulkWriteError):
            self.random.choice(writes)()


def repeat(step: Callable[[], object], stop: Event, pause: float) -> Thread:
    """Calls `step` on a thread of its own, until told to stop or until the server is gone."""

    def loop() -> None:
        with suppress(PyMongoError):
            while not stop.wait(pause):
                with pymongo.timeout(20):
                    step()

    thread = Thread(target=loop, daemon=True)
    thread.start()
    return thread


def write_then_end(server: Server, setup: Setup, seed: int, data: Path, backup: Path) -> str:
    """Leaves the server gone and its files in `backup`, and says how it ended."""
    random, ending = Random(seed), ["stopped", "locked", "killed", "killed"][seed % 4]
    clear(server)
    writer, admin = Writer(server, random, restorable=True), server.client.admin
    writer.fill()
    churn = Churn(server, Random(-seed))
    writer.restorable = False
    writer.writes[lambda: None if writer.prepared else writer.rename()] = 0.2
    # A transaction that stays prepared would hold up the next seed.
    writer.writes[writer.transact] = 2 * (setup.replica_set and seed % 4 != 2)

    stop = Event()
    threads = [repeat(churn.write, stop, 0.001), repeat(lambda: admin.command("fsync"), stop, random.uniform(0.05, 1))]
    for _ in range(random.randrange(50, 300)):
        writer.write()
    if setup.replica_set and random.random() < 0.5:
        # As if a majority were missing: checkpoints then hold writes past their timestamp.
        if seed % 4 != 3:
            writer.settle()
        admin.command("configureFailPoint", "disableSnapshotting", mode="alwaysOn")
        ending += ", with no majority"
        writer.writes = dict.fromkeys([writer.reinsert, writer.update, writer.delete], 1)
        writer.collection = lambda: writer.live.bulk if random.random() < 0.1 else writer.live.first  # type: ignore
        for _ in range(100):
            writer.write()
        admin.command("fsync")
    threads.append(repeat(writer.write, stop, 0))
    time.sleep(random.uniform(0, 0.5))
    if ending.startswith("killed"):
        server.process.kill()
        stop.set()
    else:
        stop.set()
        for thread in threads:
            thread.join()
        writer.settle()
    if ending.startswith("stopped"):
        server.process.terminate()
    if ending.startswith("locked"):
        admin.command("fsync", lock=True)
        shutil.copytree(data, backup)
        server.process.kill()
        if random.random() < 0.5:
            ending += ", as a backup cursor lists it"
            for name in ["WiredTiger.turtle", "WiredTiger.wt"]:
                (backup / name).unlink()
    server.process.wait()
    if not backup.exists():
        shutil.copytree(data, backup)
    return ending


def stamps(folder: Path) -> dict[Path, tuple[int, bytes]]:
    return {path: (path.stat().st_mtime_ns, path.read_bytes() if path.is_file() else b"") for path in folder.rglob("*")}


class Rounds:
    """Runs seeds in turn. The server that recovers one seed's files takes the writes of the next."""

    def __init__(self, unbson: Path, mongod: str, scratch: Path, running: ExitStack) -> None:
        self.unbson, self.mongod, self.data, self.running = unbson, mongod, scratch / "data", running
        usage = subprocess.run([mongod, "--help"], check=True, capture_output=True, text=True).stdout
        self.can_skip_journal = "--nojournal" in usage
        self.server: Server | None = None

    def restart(self, setup: Setup, files: Path | None, port: int) -> Server:
        self.running.close()
        shutil.rmtree(self.data, ignore_errors=True)
        if files:
            shutil.copytree(files, self.data)
        started = start(self.data, *setup.options, mongod=self.mongod, replica_set=setup.replica_set, port=port)
        return self.running.enter_context(started)

    def check(self, seed: int, case: Path) -> tuple[list[str], int]:
        """Leaves `data` and `expected` in the folder `case`."""
        setup, backup = Setup.of(seed // 4, self.can_skip_journal), case / "data"
        if self.server is None or seed % 4 == 0:
            self.server = self.restart(setup, None, 0)
        ending = write_then_end(self.server, setup, seed, self.data, backup)
        kind = "replica set" if setup.replica_set else "standalone"
        print(f"{kind}{', no journal' * ('--nojournal' in setup.options)}, {ending}", end="; ")
        self.server = self.restart(setup, backup, self.server.port)
        expected, before = save_contents(self.server, case / "expected"), stamps(backup)
        faults = differences(expected, unbson_contents(self.unbson, backup, case / "out"))
        faults += ["the files were changed"] * (stamps(backup) != before)
        return faults, sum(documents.total() for documents in expected.values())


def main() -> int:
    arguments = parse_arguments(__doc__)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        rounds = Rounds(arguments.unbson, arguments.mongod, Path(scratch), running)
        return run_seeds(arguments, "data-folder", rounds.check)


if __name__ == "__main__":
    sys.exit(main())
