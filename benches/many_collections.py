#!/usr/bin/env python3
"""Print the time and peak memory of convert and verify on dumps of thousands of small collections."""

import argparse
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import bson
from extremes import convert_and_verify, name, scalar
from suites import Bench, header, row

Collections = Iterator[tuple[str, list[dict[str, Any]]]]
NAMES = ["users", "teams", "orders", "products", "invoices", "tickets", "projects", "tasks", "notes", "files"]


def integer_references(r: random.Random, times: int) -> Collections:
    """5,000 collections of like names, each with 5 references by small integers"""
    for number in range(5000 * times):
        fields = [f"team{other}_user_id" for other in r.sample(range(5000 * times), 5)]
        documents = [{"_id": n, "userId": n // 2} | {field: r.randrange(50) for field in fields} for n in range(50)]
        yield f"db/team{number}_users", documents


def wide(r: random.Random, times: int) -> Collections:
    """1,000 collections of 145 fields, no two alike"""
    for number in range(1000 * times):
        documents = [{"_id": n} | {name(7 * number + field): scalar(r, field) for field in range(145)} for n in range(10)]
        yield f"db/c{number}", documents


def databases(r: random.Random, times: int, have_own_ids: bool) -> Collections:
    def oid(tenant: int, collection: int, number: int) -> bson.ObjectId:
        return bson.ObjectId((tenant * have_own_ids << 64 | collection << 32 | number).to_bytes(12))

    for tenant in range(1000 * times):
        for collection, noun in enumerate(NAMES):
            documents = [
                {
                    "_id": oid(tenant, collection, n),
                    "name": f"n{n}",
                    "userId": oid(tenant, 0, r.randrange(30)),
                    "teamId": oid(tenant, 1, r.randrange(30)),
                    "tags": ["a"],
                    "meta": {"at": datetime(2020, 1, 1), "by": oid(tenant, 0, 1)},
                }
                for n in range(30)
            ]
            yield f"tenant_{tenant}/{noun}", documents


def tenants(r: random.Random, times: int) -> Collections:
    """1,000 databases with the same 10 collections"""
    return databases(r, times, have_own_ids=True)


def clones(r: random.Random, times: int) -> Collections:
    """The same, with the same ids too"""
    return databases(r, times, have_own_ids=False)


CASES: list[tuple[Callable[[random.Random, int], Collections], list[str]]] = [
    (integer_references, [""]),
    (wide, ["", "-t all"]),
    (tenants, ["", "-t all", "--union tenant_*"]),
    (clones, [""]),
]


def figures_or_refusal(bench: Bench, dump: Path, options: str) -> list[str]:
    start = time.perf_counter()
    try:
        return convert_and_verify(bench, dump, options)
    except subprocess.CalledProcessError as error:
        if b"--memory" not in error.stderr:
            raise
        peak_kib = int(error.stderr.split()[-1])
        return [f"refused in {time.perf_counter() - start:.1f}", f"{peak_kib / 1024:.0f}", "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unbson", type=Path, help="a release build")
    parser.add_argument("--times", type=int, default=1, help="a factor for the number of collections")
    parser.add_argument("--only", nargs="+", choices=[shape.__name__ for shape, _ in CASES])
    args = parser.parse_args()
    header("input", "options", "convert, s", "peak MiB", "verify, s", "peak MiB")
    with tempfile.TemporaryDirectory() as folder:
        bench, dump = Bench(args.unbson.resolve(), Path(folder), runs=1, megabytes=0), Path(folder, "dump")
        for shape, variants in CASES:
            if args.only and shape.__name__ not in args.only:
                continue
            for path, documents in shape(random.Random(1), args.times):
                (dump / path).parent.mkdir(parents=True, exist_ok=True)
                (dump / f"{path}.bson").write_bytes(b"".join(map(bson.encode, documents)))
            for options in variants:
                figures = figures_or_refusal(bench, dump, options)
                row([shape.__doc__, options and f"`{options}`", *figures])
            shutil.rmtree(dump)


if __name__ == "__main__":
    main()
