#!/usr/bin/env python3
"""Compares `--oplog` and `--until` with what a server held at several moments after a dump.

Each seed takes a dump during random writes, goes on writing, and notes the server's documents now and then. The later
oplog is dumped in slices that overlap, and replayed to each of those moments.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from random import Random

from bson import Timestamp, json_util
from run import SERVER_OPTIONS, clear, differences, dump_during_writes, server_contents, unbson_contents
from seeds import parse_arguments, run_seeds
from server import Server, start
from writes import Writer

MOMENTS = 4


def last_entry(server: Server) -> Timestamp:
    return next(server.client.local["oplog.rs"].find().sort("$natural", -1).limit(1))["ts"]


def check(server: Server, unbson: Path, seed: int, folder: Path) -> tuple[list[str], int]:
    """Gives what differs, and how many documents were compared."""
    clear(server)
    writer, since = Writer(server, Random(seed), restorable=False), last_entry(server)
    writer.fill()
    dump_during_writes(writer, [f"--out={folder / 'dump'}"])
    states = []
    for number in range(MOMENTS):
        writer.settle()
        writer.rename()
        for _ in range(40):
            writer.write()
        states.append((last_entry(server), server_contents(server)))
        query = json_util.dumps({"ts": {"$gte": since}})
        server.run(
            "mongodump", "--db=local", "--collection=oplog.rs", f"--query={query}", f"--out={folder}/later/{number}"
        )
        since = states[-1][0]
    writer.settle()
    faults, count = [], 0
    for number, (moment, expected) in enumerate(states):
        options = [f"--oplog={folder / 'later'}", f"--until={moment.time}:{moment.inc}"]
        found = unbson_contents(unbson, folder / "dump", folder / f"out{number}", *options)
        faults += [f"moment {number}: {line}" for line in differences(expected, found)]
        count += sum(documents.total() for documents in expected.values())
    return faults, count


def main() -> int:
    arguments = parse_arguments(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        with start(data, *SERVER_OPTIONS, mongod=arguments.mongod, replica_set=True) as server:
            return run_seeds(arguments, "until", partial(check, server, arguments.unbson))


if __name__ == "__main__":
    sys.exit(main())
