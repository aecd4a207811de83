"""Stands in for any client: appends its call to $CALLS, and fails if the call matches the pattern $FAIL_ON."""

import json
import os
import re
import sys
from pathlib import Path

command = sys.argv[1:]
call = {"command": command, "sql": "", "env": {k: v for k, v in os.environ.items() if k.startswith("UNBSON_")}}
for option in ("-i", "--filename", "--queries-file"):
    if option in command:
        call["sql"] = Path(command[command.index(option) + 1]).read_text()
if command[0] in ("duckdb", "mariadb", "mysql", "psql") or "query" in command:
    call["sql"] = sys.stdin.read()
if command[:3] == ["aws", "s3", "cp"]:
    folder = Path(command[-2])
    files = [file for file in folder.rglob("*") if file.is_file()]
    call["sizes"] = {str(file.relative_to(folder)): file.stat().st_size for file in files}
    call["manifests"] = {
        str(f.relative_to(folder)): json.loads(f.read_text()) for f in files if f.suffix == ".manifest"
    }

with open(os.environ["CALLS"], "a") as log:
    print(json.dumps(call), file=log)
pattern = os.environ.get("FAIL_ON")
sys.exit(1 if pattern and re.search(pattern, " ".join(command) + "\n" + call["sql"]) else 0)
