#!/usr/bin/env python3
"""Times unbson on a dump of a time series, against mongorestore followed by mongoexport.

A throwaway server on loopback makes the dump, which is kept for later runs. Needs pymongo, and mongod, mongodump,
mongorestore and mongoexport on the PATH.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "scripts" / "differential"))
from server import start

SENSORS = 100


def make_dump(dump: Path, measurements: int, scratch: Path) -> None:
    """Readings of weather sensors, one a second each. The server computes them, which is faster than sending them."""

    def noise(size: float) -> object:
        return {"$multiply": [{"$rand": {}}, size]}

    def wave(middle: float, size: float) -> object:
        return {"$add": [middle, {"$multiply": [size, {"$sin": {"$divide": ["$n", 9000]}}]}, noise(size / 10)]}

    reading = {
        "_id": 0,
        "time": {"$toDate": {"$add": [1_700_000_000_000, {"$multiply": ["$n", 1000]}, {"$toInt": noise(20)}]}},
        "sensor": {"id": "$_id", "site": "$site"},
        "temperature": {"$round": [wave(15, 10), 2]},
        "humidity": {"$round": [wave(60, 25), 1]},
        "pressure": wave(1013, 8),
        "battery": {"$toInt": wave(3300, 200)},
        "status": {"$cond": [{"$lt": [noise(1), 0.02]}, "degraded", "ok"]},
    }
    series = {"db": "bench", "coll": "readings", "timeseries": {"timeField": "time", "metaField": "sensor"}}
    with start(scratch / "source") as server:
        sensors = server.client["bench"]["sensors"]
        sensors.insert_many({"_id": number, "site": f"site-{number % 7}"} for number in range(SENSORS))
        seconds = {"n": {"$range": [0, measurements // SENSORS]}}
        sensors.aggregate([{"$set": seconds}, {"$unwind": "$n"}, {"$project": reading}, {"$out": series}])
        server.run("mongodump", "--db=bench", "--collection=readings", f"--out={dump}")


def time_unbson(unbson: Path, dump: Path, out: Path) -> tuple[float, int]:
    shutil.rmtree(out, ignore_errors=True)
    began = time.perf_counter()
    subprocess.run([unbson, "convert", dump, "-o", out], check=True, capture_output=True)
    seconds = time.perf_counter() - began
    tables = json.loads((out / "manifest.json").read_text())["targets"]["duckdb"]["tables"]
    return seconds, next(table["rows"] for table in tables if table["parent"] is None)


def time_server(dump: Path, scratch: Path) -> tuple[float, float, int]:
    """Seconds to restore and to export, without the server's start."""
    export = scratch / "readings.json"
    with start(scratch / "restored") as server:
        began = time.perf_counter()
        server.run("mongorestore", f"--dir={dump}")
        restored = time.perf_counter()
        server.run("mongoexport", "--db=bench", "--collection=readings", f"--out={export}")
        exported = time.perf_counter()
    with export.open("rb") as lines:
        return restored - began, exported - restored, sum(1 for _ in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("unbson", type=Path, help="a release build")
    parser.add_argument("--measurements", type=int, default=5_000_000, help=f"a multiple of {SENSORS}")
    parser.add_argument("--data", type=Path, default=Path("target/bench"), help="where the dump is kept")
    arguments = parser.parse_args()
    dump = arguments.data / f"time-series-{arguments.measurements}"
    arguments.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.data) as folder:
        scratch = Path(folder)
        if not dump.exists():
            make_dump(scratch / "dump", arguments.measurements, scratch)
            (scratch / "dump").rename(dump)
        seconds, rows = sorted(time_unbson(arguments.unbson, dump, scratch / "out") for _ in range(5))[2]
        restore, export, lines = time_server(dump, scratch)
    if not rows == lines == arguments.measurements:
        sys.exit(f"unbson gave {rows} rows and mongoexport {lines}, for {arguments.measurements} measurements")
    size = sum(file.stat().st_size for file in dump.rglob("*.bson"))
    print(f"{rows:,} measurements in {size / 1e6:.0f} MB of buckets")
    print(f"unbson convert, median of 5:  {seconds:.2f} s")
    print(f"mongorestore and mongoexport: {restore:.1f} + {export:.1f} s, {(restore + export) / seconds:.0f}x as long")


if __name__ == "__main__":
    main()
