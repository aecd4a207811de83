"""Times load.sh beside a load written by hand, into throwaway servers with their default settings.

source .ci/tools && python benches/load.py events.bson orders.bson

The hand-written load uses one connection, builds the same keys and indexes, and neither checks nor analyses. For DuckDB
it is a bare CREATE TABLE AS. The exit status is 1 if load.sh misses a goal.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/databases"))

from servers import DATABASES, Database  # type: ignore[import-not-found]

# How many times the hand-written load's time load.sh may take.
GOALS = {"duckdb": 1.25, "postgres": 1.15, "mysql": 1.15, "mariadb": 1.15}


def by_hand(out: Path, target: str) -> tuple[list[str], str]:
    """The client's command, and its script."""
    tables = json.loads((out / "manifest.json").read_text())["targets"][target]["tables"]
    files = {table["name"]: [str(out / file) for file in table["files"]] for table in tables}
    schema, constraints = ((out / target / name).read_text() for name in ("schema.sql", "constraints.sql"))
    if target == "duckdb":
        copies = "".join(f'CREATE TABLE "{name}" AS FROM read_parquet({paths});\n' for name, paths in files.items())
        return ["duckdb", "-bail"], copies
    parts = [(name, path) for name, paths in files.items() for path in paths]
    if target == "postgres":
        settings = "SET maintenance_work_mem = '1GB'; SET work_mem = '256MB'; SET synchronous_commit = off;"
        # The foreign keys are proved soonest by merging the indexes of the keys.
        settings += " SET enable_hashjoin = off; SET jit = off;"
        options = "FORMAT csv, HEADER true, NULL 'NULL', ENCODING 'UTF8', FREEZE"
        copies = "".join(f"\\copy \"{name}\" FROM '{path}' WITH ({options})\n" for name, path in parts)
        return ["psql", "-Xq", "-vON_ERROR_STOP=1"], f"{settings}\nBEGIN;\n{schema}{copies}{constraints}COMMIT;\n"
    options = "CHARACTER SET utf8mb4 FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' IGNORE 1 LINES"
    copies = "".join(f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE `{name}` {options};\n" for name, path in parts)
    # Without unique checks MariaDB takes another way into an empty table, which is slower for sorted rows.
    settings = f"SET sql_mode = '', foreign_key_checks = 0, unique_checks = {int(target == 'mariadb')};"
    # Foreign keys that are not checked cost least as part of their tables.
    for table, key in re.findall(r"ALTER TABLE (\S+) ADD (.*);\n", constraints):
        schema = schema.replace(f"CREATE TABLE {table} (\n", f"CREATE TABLE {table} (\n  {key},\n")
    # One statement builds all indexes of a table in one scan.
    indexes: dict[str, list[str]] = {}
    for index, table, columns in re.findall(r"CREATE (.*INDEX \S+) ON (\S+) (.*);\n", constraints):
        indexes.setdefault(table, []).append(f"ADD {index} {columns}")
    builds = "".join(f"ALTER TABLE {table} {', '.join(clauses)};\n" for table, clauses in indexes.items())
    return [target], f"{settings}\n{schema}{copies}{builds}"


def seconds(command: list[str], script: str, database: Database) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        command, input=script, env=database.env, cwd=database.folder, capture_output=True, text=True, check=False
    )
    elapsed = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    database.drop(set())
    return elapsed


def measure(source: Path, target: str, runs: int) -> tuple[float, float]:
    """The least seconds of load.sh and of the load by hand, since a server stalls at times to flush earlier runs."""
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as server:
        unbson = os.environ.get("UNBSON", ROOT / "target/release/unbson")
        out = Path(work, "out")
        subprocess.run([unbson, "convert", source, "-o", out, "--target", target], check=True, capture_output=True)
        client, script = by_hand(out, target)
        last = ["--local-infile=1"] if target in ("mysql", "mariadb") else []
        times: dict[str, list[float]] = {"script": [], "hand": []}
        with DATABASES[target].server(Path(server)):
            for run in range(runs):
                for way in sorted(times, reverse=run % 2 == 0):
                    database = DATABASES[target](Path(server), f"{way}_{run}")
                    if way == "script":
                        taken = seconds([str(out / target / "load.sh"), "--", *database.arguments()], "", database)
                    else:
                        taken = seconds([*client, *database.arguments(), *last], script, database)
                    times[way].append(taken)
                    print(f"{target} {way}: {taken:.2f} s", file=sys.stderr)
        return min(times["script"]), min(times["hand"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, nargs="+", help="each one collection, as workloads.py writes them")
    parser.add_argument("--target", action="append", choices=GOALS)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("| Workload | Target | load.sh | By hand | Ratio | Goal |\n|---|---|---|---|---|---|")
    missed = False
    for source in arguments.inputs:
        for target in arguments.target or GOALS:
            script, hand = measure(source, target, arguments.runs)
            missed |= script / hand > GOALS[target]
            figures = f"{script:.2f} s | {hand:.2f} s | {script / hand:.2f} | {GOALS[target]}"
            print(f"| {source.stem} | {target} | {figures} |", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
