#!/usr/bin/env python3
"""Print the time and peak memory of convert and verify on inputs that are extreme in one way each.

Each input is a pool of seeded documents, repeated under new ids. It is deleted after its run.
"""

import argparse
import itertools
import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bson
from suites import Bench, header, row

Document = dict[str, Any]


def name(number: int) -> str:
    """A field's name, with no digit that would make it look like a map's key."""
    return "f" + "".join("ghijklmnop"[int(digit)] for digit in str(number))


def scalar(r: random.Random, field: int) -> object:
    return [r.randrange(1000), f"v{r.randrange(10**6)}", r.random(), True][field % 4]


def paths(r: random.Random) -> list[Document]:
    """5 of 2,000 subdocuments, each with 10 of its 30 fields"""

    def part(number: int) -> Document:
        return {name(31 * number + field): scalar(r, field) for field in r.sample(range(30), 10)}

    return [{name(number): part(number) for number in r.sample(range(2000), 5)} for _ in range(20_000)]


def rules(r: random.Random) -> list[Document]:
    """Expression trees of up to 9 levels"""

    def tree(depth: int) -> Document:
        if depth == 0 or r.random() < 0.25:
            return {"type": "literal", "value": r.randrange(100)}
        branches = r.choice([["left", "right"], ["test", "then", "else"], ["callee"]])
        arguments = {"args": [tree(depth - 1), tree(depth - 1)]} if len(branches) == 1 else {}
        return {"type": branches[0], **{branch: tree(depth - 1) for branch in branches}, **arguments}

    return [{"name": f"rule {n}", "rule": tree(9)} for n in range(300)]


def sparse_elements(r: random.Random) -> list[Document]:
    """Array elements with 2 of 400 fields"""

    def element() -> Document:
        return {name(field): scalar(r, field) for field in r.sample(range(400), 2)}

    return [{"events": [element() for _ in range(50)]} for _ in range(2000)]


def empty_elements(r: random.Random) -> list[Document]:
    """One element with 900 fields, and millions with none"""
    wide = {name(field): scalar(r, field) for field in range(900)}
    return [{"a": [wide]}] + [{"a": [{}] * 5000}] * 100


def long_paths(_: random.Random) -> list[Document]:
    """Values that overflow, below a name of 1,000 bytes"""
    return [{"k" * 1000: [bson.DatetimeMS(2**60)] * 2000}]


def control_characters(_: random.Random) -> list[Document]:
    """15 MB texts of control characters, which overflow as 90 MB of JSON"""
    return [{"o": {"s": "\x01" * 15_000_000 + "\0"}}]


def large_documents(r: random.Random) -> list[Document]:
    """Texts and binaries of 16 MB"""
    return [{"s": r.randbytes(7_900_000).hex()}, {"b": r.randbytes(15_900_000)}]


# Each has its size in MB, and the options that make it hardest.
CASES: list[tuple[Callable[[random.Random], list[Document]], int, str]] = [
    (paths, 640, ""),
    (paths, 160, "--nested tables"),
    (rules, 20, ""),
    (sparse_elements, 64, "--nested native"),
    (empty_elements, 27, "--nested native"),
    (long_paths, 64, ""),
    (control_characters, 64, "-t postgres"),
    (large_documents, 64, "-t all"),
]


def write(path: Path, pool: list[Document], megabytes: float) -> None:
    encoded = itertools.cycle(bson.encode({"_id": bson.ObjectId(bytes(12)), **document}) for document in pool)
    with open(path, "wb") as file:
        for number, document in enumerate(encoded):
            if file.tell() >= megabytes * 10**6:
                break
            # The id's 12 bytes follow the document's length, and the field's type and name.
            file.write(document[:9] + number.to_bytes(12) + document[21:])


def convert_and_verify(bench: Bench, path: Path, options: str) -> list[str]:
    """The seconds and the peak MiB of each, on 2 threads."""
    runs = [bench.convert(path, "--threads=2", *options.split())]
    runs.append(bench.time([bench.unbson, "verify", bench.out, path, "--threads=2"]))
    shutil.rmtree(bench.out)
    return [figure for run in runs for figure in (f"{run.seconds:.1f}", f"{run.peak_mib:.0f}")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("unbson", type=Path, help="a release build")
    parser.add_argument("--times", type=float, default=1, help="a factor for each input's size")
    parser.add_argument("--only", nargs="+", choices=[shape.__name__ for shape, _, _ in CASES])
    args = parser.parse_args()
    header("input", "options", "MB", "convert, s", "peak MiB", "verify, s", "peak MiB")
    with tempfile.TemporaryDirectory(dir=args.unbson.parent) as folder:
        bench, path = Bench(args.unbson.resolve(), Path(folder), runs=1, megabytes=0), Path(folder, "extreme.bson")
        for shape, megabytes, options in CASES:
            if args.only and shape.__name__ not in args.only:
                continue
            write(path, shape(random.Random(1)), args.times * megabytes)
            figures = convert_and_verify(bench, path, options)
            row([shape.__doc__, options and f"`{options}`", f"{path.stat().st_size / 1e6:.0f}", *figures])


if __name__ == "__main__":
    main()
