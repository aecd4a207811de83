"""Times load.sh into throwaway servers with their default settings, with its checks and without them.

source .ci/tools && python benches/load.py events.bson
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/databases"))

from servers import DATABASES, Database  # type: ignore[import-not-found]


def seconds(scripts: Path, database: Database) -> float:
    command = [str(scripts / "load.sh"), "--", *database.arguments()]
    start = time.perf_counter()
    done = subprocess.run(command, env=database.env, cwd=database.folder, capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    database.drop(set())
    return elapsed


def measure(source: Path, target: str, runs: int) -> list[float]:
    """The median seconds with the checks, and without."""
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as server:
        unbson = os.environ.get("UNBSON", ROOT / "target/release/unbson")
        out = Path(work, "out")
        subprocess.run([unbson, "convert", source, "-o", out, "--target", target], check=True, capture_output=True)
        unchecked = shutil.copytree(out / target, out / "unchecked")
        for name in ("check.sql", "files.tsv"):
            (unchecked / name).write_text("")

        times: dict[Path, list[float]] = {out / target: [], unchecked: []}
        with DATABASES[target].server(Path(server)):
            for run in range(runs):
                for scripts, taken in times.items():
                    taken.append(seconds(scripts, DATABASES[target](Path(server), f"{scripts.name}_{run}")))
                    print(f"{scripts.name}: {taken[-1]:.2f} s", file=sys.stderr)
        return [statistics.median(taken) for taken in times.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--target", action="append", choices=DATABASES)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("| Target | With checks | Without | Checks add |\n|---|---|---|---|")
    for target in arguments.target or DATABASES:
        checked, unchecked = measure(arguments.input, target, arguments.runs)
        print(f"| {target} | {checked:.1f} s | {unchecked:.1f} s | {checked / unchecked - 1:.0%} |", flush=True)


if __name__ == "__main__":
    main()
