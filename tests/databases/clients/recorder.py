"""Stands in for any client of an empty database: appends its call to $CALLS, and fails at the pattern $FAIL_ON."""

import json
import os
import re
import sys
from pathlib import Path

command = sys.argv[1:]
call = {"command": command, "sql": "", "env": {k: v for k, v in os.environ.items() if k.startswith("UNBSON_")}}


def fails(text):
    return "FAIL_ON" in os.environ and re.search(os.environ["FAIL_ON"], text)


def lines():
    for option in ("-i", "--filename", "--queries-file"):
        if option in command:
            return Path(command[command.index(option) + 1]).read_text().splitlines(keepends=True)
    return sys.stdin if command[0] in ("duckdb", "mariadb", "mysql", "psql") or "query" in command else []


def run():
    if command[:3] == ["aws", "s3", "cp"]:
        call["files"] = sorted(str(file.relative_to(command[-2])) for file in Path(command[-2]).rglob("part-*"))
    if fails(" ".join(command)):
        return 1
    for line in lines():
        call["sql"] += line
        if fails(line):
            return 1
        if re.search("(SELECT |CONCAT.N)'current'", line):
            print("current" + ("\t" if command[0] in ("mariadb", "mysql", "sqlcmd") else ",") * 3, flush=True)
        if end := re.match(r"SELECT '(unbson-done-.*)';", line):
            print(end[1], flush=True)
    return 0


status = run()
with open(os.environ["CALLS"], "a") as log:
    print(json.dumps(call), file=log)
sys.exit(status)
