#!/usr/bin/env python3
"""Print what masks cost: the time of a conversion with them, beside that of one without."""

import argparse
import shutil
from pathlib import Path

from suites import REPOSITORY, Bench, header, row

# For some workloads, the fields to hash.
CASES = [
    ("profiles", ["email", "phone"]),
    ("profiles", ["_id", "email", "phone", "displayName"]),
    ("orders", ["customerId", "shipping.street"]),
    ("posts", ["author._id", "author.name"]),
    ("counters", ["_id"]),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unbson", type=Path, help="a release build")
    parser.add_argument("--data", type=Path, default=REPOSITORY / "target/bench", help="where inputs are kept")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    bench = Bench(args.unbson.resolve(), args.data.resolve(), args.runs, megabytes=200)
    mapping, key = bench.data / "masks.toml", bench.data / "mask.key"
    header("workload", "hashed", "plain, s", "masked, s", "masked / plain", "peak MiB")
    for workload, fields in CASES:
        path = bench.input(workload, "bson")
        key.write_text("the key of the benchmark")
        lines = [f'"{field}" = {{ mask = "hash" }}' for field in fields]
        mapping.write_text("\n".join([f"[collections.{workload}.fields]", *lines]))
        plain = bench.convert(path)
        masked = bench.convert(path, f"--mapping={mapping}", f"--mask-key-file={key}")
        times = [f"{plain.seconds:.2f}", f"{masked.seconds:.2f}", f"{masked.seconds / plain.seconds:.1f}"]
        row([workload, ", ".join(f"`{field}`" for field in fields), *times, f"{masked.peak_mib:.0f}"])
    shutil.rmtree(bench.out)


if __name__ == "__main__":
    main()
