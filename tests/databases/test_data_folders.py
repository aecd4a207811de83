"""From the files that a real MongoDB server leaves to tables, against a server that is started on those files."""

import subprocess
import sys

import pytest
from output import ROOT, UNBSON
from servers import program


@pytest.mark.parametrize("first", [0, 12], ids=["standalone", "replica set"])
def test_a_stopped_locked_or_killed_servers_folder_gives_what_it_recovers(first):
    script = ROOT / "scripts/differential/data_folders.py"
    command = [sys.executable, script, UNBSON, f"--mongod={program('mongod')}", f"--first={first}", "--seeds=4"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300, cwd=ROOT)
    assert done.returncode == 0 and "0 of 4 seeds failed" in done.stdout, done.stdout + done.stderr
