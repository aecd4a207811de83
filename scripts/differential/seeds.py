"""The command line and the loop over seeds that the differential scripts share."""

import argparse
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

# Takes a seed and an empty folder. Gives what differs, and how many documents were compared.
Check = Callable[[int, Path], tuple[list[str], int]]


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("unbson", type=Path, help="the binary to test")
    parser.add_argument("--seeds", type=int, default=50, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--mongod", default="mongod", help="the server to run")
    parser.add_argument("--keep", type=Path, default=Path("target/differential"), help="where failed cases go")
    parser.add_argument("--keep-all", action="store_true", help="keep the cases that pass, too")
    # As Ctrl-C does, this lets the servers be stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return parser.parse_args()


def run_seeds(arguments: argparse.Namespace, name: str, check: Check) -> int:
    """Gives the exit status. A case that is kept has `name` before its seed."""
    failed = compared = 0
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            try:
                faults, count = check(seed, Path(folder))
            except subprocess.CalledProcessError as error:
                faults, count = [f"{error.cmd[0]} failed: {error.stderr[-1000:]}"], 0
            print(f"seed {seed}: {count} documents", *faults, sep="\n  ", flush=True)
            failed, compared = failed + bool(faults), compared + count
            # Timing decides what a dump catches, so the seed alone does not bring a case back.
            if faults or arguments.keep_all:
                shutil.copytree(folder, arguments.keep / f"{name}-seed-{seed}", dirs_exist_ok=True)
    print(f"{failed} of {arguments.seeds} seeds failed; {compared} documents compared")
    return int(failed > 0)
