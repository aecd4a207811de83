#!/usr/bin/env python3
"""Times unbson on a server's data folder, against its dump, and against starting mongod and running mongoexport.

A throwaway replica set on loopback makes the folder and the dump, which are kept for later runs. Needs pymongo, and
mongod, mongodump, mongorestore and mongoexport on the PATH.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import workloads
from suites import Bench

sys.path.append(str(Path(__file__).parents[1] / "scripts" / "differential"))
from server import start

COPIES = 20


def make_case(case: Path, workload: str, megabytes: float, scratch: Path) -> None:
    """The server repeats the documents under new _ids. Pages are compressed apart, so repeats gain them nothing."""
    workloads.write(workload, scratch, megabytes / COPIES)
    made = scratch / "case"
    made.mkdir()
    with start(made / "data", "--oplogSize=100", replica_set=True) as server:
        server.run("mongorestore", "--db=bench", "--collection=seed", str(scratch / f"{workload}.bson"))
        seed = server.client["bench"]["seed"]
        seed.aggregate([*[{"$unionWith": "seed"}] * (COPIES - 1), {"$unset": "_id"}, {"$out": workload}])
        seed.drop()
        server.run("mongodump", "--db=bench", f"--out={made / 'dump'}")
        server.process.terminate()
        server.process.wait()
    made.rename(case)


def time_server(data: Path, workload: str, scratch: Path) -> float:
    """A server writes to its folder, so it gets a copy, which is not counted."""
    shutil.copytree(data, scratch / "copy")
    began = time.perf_counter()
    with start(scratch / "copy") as server:
        server.run("mongoexport", "--db=bench", f"--collection={workload}", f"--out={scratch / 'export.json'}")
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("unbson", type=Path, help="a release build")
    parser.add_argument("--workload", choices=workloads.SHAPES, default="orders")
    parser.add_argument("--mb", type=float, default=1000, help="of BSON")
    parser.add_argument("--data", type=Path, default=Path("target/bench"), help="where the folder and dump are kept")
    parser.add_argument("--no-server", action="store_true", help="leave out mongoexport, which takes minutes")
    arguments = parser.parse_args()
    case = arguments.data / f"folder-{arguments.workload}-{arguments.mb:.0f}"
    arguments.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.data) as temporary:
        scratch = Path(temporary)
        if not case.exists():
            make_case(case, arguments.workload, arguments.mb, scratch)
        bench, tables = Bench(arguments.unbson, scratch, runs=5, megabytes=arguments.mb), []
        runs = []
        for form in ["dump", "data"]:
            runs.append(bench.convert(case / form))
            tables.append({file.relative_to(bench.out).parent for file in bench.out.rglob("part-*")})
        dump, folder = runs
        # The chunks end at other documents, so the files differ a little.
        if tables[0] != tables[1] or abs(folder.output_mb / dump.output_mb - 1) > 0.01:
            sys.exit("the dump and the data folder gave different tables")
        print(f"dump, median of 5:        {dump.seconds:.2f} s, {dump.peak_mib:.0f} MiB")
        print(f"data folder, median of 5: {folder.seconds:.2f} s, {folder.peak_mib:.0f} MiB, ", end="")
        print(f"{folder.seconds / dump.seconds:.2f}x as long", flush=True)
        if not arguments.no_server:
            seconds = time_server(case / "data", arguments.workload, scratch)
            print(f"mongod and mongoexport:   {seconds:.1f} s, {seconds / folder.seconds:.0f}x as long")


if __name__ == "__main__":
    main()
