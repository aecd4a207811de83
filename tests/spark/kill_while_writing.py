"""Runs a command, and kills it as soon as it has started a Parquet file, with no chance to clean up."""

import os
import subprocess
import sys
import time
from pathlib import Path


def is_writing(process):
    try:
        return any(file.readlink().suffix == ".parquet" for file in Path(f"/proc/{process.pid}/fd").iterdir())
    except OSError:
        return False


# On the same core and at idle priority, the command runs only while this loop sleeps.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
process = subprocess.Popen(["chrt", "--idle", "0", *sys.argv[1:]])
while process.poll() is None and not is_writing(process):
    time.sleep(0.0002)
process.kill()
sys.exit(process.wait() % 256)
