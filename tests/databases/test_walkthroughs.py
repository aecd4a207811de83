"""The commands of docs/walkthroughs/ run as they stand, and print what the pages show."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from output import ROOT, UNBSON

BLOCK = re.compile(r"(?ms)^```(sh|text)\n(.*?)^```$")
END_OF_BLOCK = "-- end of a block --"


def squeezed(text):
    return re.sub(r" +", " ", text).strip()


@pytest.mark.parametrize("page", sorted((ROOT / "docs/walkthroughs").glob("*.md")), ids=lambda page: page.stem)
def test_a_walkthrough_works(page, server, tmp_path):
    commands, shown = [], []
    for language, text in BLOCK.findall(page.read_text()):
        if language == "sh":
            commands.append(f"{text}echo '{END_OF_BLOCK}'\n")
            shown.append([])
        else:
            shown[-1] += [squeezed(line) for line in text.splitlines() if line != "..."]
    (tmp_path / "testdata").symlink_to(ROOT / "testdata")
    environment = {
        "PATH": f"{Path(UNBSON).resolve().parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "PGHOST": str(server("postgres")),
        "PGUSER": "postgres",
    }
    command = ["bash", "-euo", "pipefail", "-c", "".join(commands)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr

    assert any(shown)
    for printed, lines in zip(done.stdout.split(END_OF_BLOCK), shown):
        rest = squeezed(printed)
        for line in lines:
            assert line in rest, printed
            rest = rest.split(line, 1)[1]
