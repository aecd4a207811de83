#!/usr/bin/env python3
"""Time --track and --since beside a full conversion, and their load into PostgreSQL beside a full reload.

source .ci/tools && python benches/changes.py speed orders events
source .ci/tools && python benches/changes.py memory

The exit status is 1 if a goal is missed.
"""

import argparse
import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path

import bson
from workloads import SHAPES, Fake

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/databases"))

from servers import Postgres  # type: ignore[import-not-found]

UNBSON = os.environ.get("UNBSON", str(ROOT / "target/release/unbson"))
# The documents that a workload makes, and that are then used over and over with other ids.
DISTINCT = 20_000
CHANGED = 0.01


def write_nights(workload: str, folder: Path, megabytes: float) -> None:
    """A third of the changes are new documents. The rest lie evenly among all: deleted, or with all values replaced."""
    fake, chance = Fake(1), random.Random(2)
    bodies = [bson.encode(SHAPES[workload](fake, n)) for n in range(DISTINCT)]

    def document(n: int, version: int = 0) -> bytes:
        body = bodies[(n + version) % DISTINCT]
        return body[:9] + fake.id(n).binary + body[21:]

    count = round(megabytes * 10**6 / statistics.mean(map(len, bodies)))
    for night in "monday", "tuesday":
        (folder / night / "shop").mkdir(parents=True)
    with (
        open(folder / f"monday/shop/{workload}.bson", "wb") as monday,
        open(folder / f"tuesday/shop/{workload}.bson", "wb") as tuesday,
    ):
        for n in range(count):
            earlier, fate = document(n), chance.random() / CHANGED
            monday.write(earlier)
            if fate >= 1 / 3:
                tuesday.write(earlier if fate >= 2 / 3 else document(n, 1))
        tuesday.writelines(document(count + n) for n in range(round(count * CHANGED / 3)))


def run(*command: str | Path, env: dict[str, str] | None = None) -> tuple[float, float]:
    """The seconds that a command takes, and its peak memory in MiB."""
    start = time.perf_counter()
    timed = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    done = subprocess.run(timed, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def convert(source: Path, out: Path, *options: str | Path) -> tuple[float, float]:
    shutil.rmtree(out, ignore_errors=True)
    return run(UNBSON, "convert", source, "-o", out, *options)


def conversions(folder: Path, runs: int) -> list[float]:
    """The median seconds of a full conversion, of --track and of --since, which take turns."""
    ways: list[tuple[str, str, list[str | Path]]] = [
        ("monday", "full", []),
        ("monday", "mon", ["--track"]),
        ("tuesday", "tue", ["--since", folder / "mon"]),
    ]
    times = [[convert(folder / night, folder / out, *options)[0] for night, out, options in ways] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def loads(folder: Path) -> tuple[float, float]:
    """The seconds to convert and load Tuesday's backup: in full, and as changes. A checkpoint comes before each."""
    with tempfile.TemporaryDirectory() as server, Postgres.server(Path(server)):
        database = Postgres(Path(server), "shop")

        def night(source: str, out: str, *options: str | Path) -> float:
            database.query("CHECKPOINT")
            seconds, _ = convert(folder / source, folder / out, "-t", "postgres", *options)
            script = folder / out / "postgres/load.sh"
            loading, _ = run(script, "--replace", "--", *database.arguments(), env=database.env)
            print(f"{out}: {seconds:.2f} s to convert, {loading:.2f} s to load", file=sys.stderr)
            shutil.rmtree(folder / out / "csv")
            return seconds + loading

        night("monday", "mon", "--track")
        changes = night("tuesday", "tue", "--since", folder / "mon")
        return night("tuesday", "full"), changes


def speed(workloads: list[str], megabytes: float, runs: int, with_loads: bool) -> bool:
    print("| Workload | Full | `--track` | Added | `--since` | / full | Full reload | Changes | Speed-up |")
    print("|---" * 9 + "|")
    missed = False
    for workload in workloads:
        with tempfile.TemporaryDirectory() as name:
            write_nights(workload, Path(name), megabytes)
            os.sync()
            full, track, since = conversions(Path(name), runs)
            line = f"| {workload} | {full:.2f} s | {track:.2f} s | {track / full - 1:.0%} | {since:.2f} s | {since / full:.2f} |"
            missed |= track > 1.15 * full or since > full
            if with_loads:
                reload, changes = loads(Path(name))
                line += f" {reload:.1f} s | {changes:.2f} s | {reload / changes:.1f}x |"
                missed |= reload < 8 * changes
        print(line, flush=True)
    return missed


def write_counters(path: Path, blocks: list[int], changed_every: int = 0) -> None:
    """Blocks of a million documents, each of two integers."""
    empty = bson.encode({"_id": 0, "n": 0})
    path.parent.mkdir(parents=True)
    with open(path, "wb") as file:
        for block in blocks:
            documents = bytearray(empty * 10**6)
            ids = array("i", range(block * 10**6, (block + 1) * 10**6)).tobytes()
            for byte in range(4):
                documents[9 + byte :: len(empty)] = ids[byte::4]
            if changed_every:
                documents[16 :: len(empty) * changed_every] = bytes(itertools.repeat(1, 10**6 // changed_every))
            file.write(documents)


def memory(millions: int) -> bool:
    """Documents that are out of order are not found by walking along both backups, and go through the joins on disk."""
    print("| Run | Seconds | Peak MiB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, blocks = Path(name), list(range(millions))
        peaks: list[float] = []
        mixed = blocks[: millions // 2] + blocks[: millions // 2 - 1 : -1]
        for title, order in ("`--track`", blocks), ("`--since`", blocks), ("`--since`, half in another order", mixed):
            is_first = not peaks
            shutil.rmtree(folder / "dump", ignore_errors=True)
            write_counters(folder / "dump/shop/counters.bson", order, 0 if is_first else round(1 / CHANGED))
            options: list[str | Path] = ["--track"] if is_first else ["--since", folder / "mon"]
            seconds, peak = convert(folder / "dump", folder / ("mon" if is_first else "tue"), *options)
            peaks.append(peak)
            shutil.rmtree(folder / "mon/parquet", ignore_errors=True)
            print(f"| {title} | {seconds:.1f} | {peak:.0f} |", flush=True)
    return max(peaks) > 384


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=["speed", "memory"])
    parser.add_argument("workloads", nargs="*", default=["orders"], help="those of workloads.py that an ObjectId keys")
    parser.add_argument("--mb", type=float, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-loads", action="store_true")
    parser.add_argument("--millions", type=int, default=100, help="the documents of the suite `memory`")
    arguments = parser.parse_args()
    if arguments.suite == "memory":
        sys.exit(memory(arguments.millions))
    sys.exit(speed(arguments.workloads, arguments.mb, arguments.runs, not arguments.no_loads))


if __name__ == "__main__":
    main()
