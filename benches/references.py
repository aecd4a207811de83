#!/usr/bin/env python3
"""Time `unbson convert` with and without --no-references, on a seeded dump of related collections."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import bson
from bson import ObjectId

Document = dict[str, Any]
# The documents of each collection in 1 GB.
COUNTS = {"customers": 470_000, "products": 120_000, "orders": 1_000_000, "reviews": 460_000, "events": 1_400_000}


class Shop:
    """Each reference is drawn evenly from all keys, so no chunk of input repeats many."""

    def __init__(self, scale: float) -> None:
        self.r = r = random.Random(1)
        self.counts = {name: max(1, round(count * scale)) for name, count in COUNTS.items()}
        words = ["".join(r.choices("etaoinshrdlcumwfgypbvk", k=r.randint(2, 10))) for _ in range(20_000)]
        self.texts = {n: [" ".join(r.choices(words, k=n)) for _ in range(20_000)] for n in (1, 3, 30)}

    def id(self, collection: str, n: int | None = None) -> ObjectId:
        n = self.r.randrange(self.counts[collection]) if n is None else n
        return ObjectId((1_704_067_200 + n // 9).to_bytes(4) + collection[:5].encode() + (n % 2**24).to_bytes(3))

    def text(self, words: int) -> str:
        return self.r.choice(self.texts[words])

    def time(self, n: int) -> datetime:
        return datetime(2024, 1, 1) + timedelta(milliseconds=n * 111)

    def address(self) -> Document:
        return {"street": self.text(3), "city": self.text(1), "zip": f"{self.r.randrange(99_999):05}"}

    def customers(self, n: int) -> Document:
        referrer = {"referredBy": self.id("customers")} if n % 5 == 0 else {}
        email = f"{self.text(1)}{n}@example.com"
        return {"email": email, "name": self.text(3), "createdAt": self.time(n), "address": self.address(), **referrer}

    def products(self, n: int) -> Document:
        related = [self.id("products") for _ in range(n % 4)]
        return {"name": self.text(3), "about": self.text(30), "price": n % 9000 / 100, "relatedIds": related}

    def orders(self, n: int) -> Document:
        items = [
            {
                "product": {"_id": self.id("products"), "name": self.text(3)},
                "quantity": 1 + line,
                "price": n % 9000 / 100,
            }
            for line in range(self.r.randint(1, 5))
        ]
        return {
            "customerId": self.id("customers"),
            "placedAt": self.time(n),
            "shipping": self.address(),
            "items": items,
        }

    def reviews(self, n: int) -> Document:
        return {
            "productId": self.id("products"),
            "author": {"_id": self.id("customers"), "name": self.text(3)},
            "orderId": str(self.id("orders")),
            "rating": 1 + n % 5,
            "text": self.text(30),
        }

    def events(self, n: int) -> Document:
        return {
            "customerId": self.id("customers"),
            "session": self.r.randbytes(8).hex(),
            "at": self.time(n),
            "url": self.text(3),
            "agent": self.text(3),
            "status": 200,
            "latency": self.r.random(),
        }

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        for name, count in self.counts.items():
            make: Callable[[int], Document] = getattr(self, name)
            with (folder / f"{name}.bson").open("wb") as file:
                file.writelines(bson.encode({"_id": self.id(name, n), **make(n)}) for n in range(count))


def convert(unbson: str, source: Path, *options: str) -> tuple[float, Document]:
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        started = time.perf_counter()
        printed = subprocess.check_output([unbson, "convert", source, "-o", f"{folder}/out", "--json", *options])
        return time.perf_counter() - started, json.loads(printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="any input; the dump is written here if there is nothing")
    parser.add_argument("--gb", type=float, default=1)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--unbson", default=str(Path(__file__).parents[1] / "target/release/unbson"))
    args = parser.parse_args()
    if not args.input.exists():
        Shop(args.gb).write(args.input)
    # The two take turns, so that a busy moment slows both.
    pairs = [
        [convert(args.unbson, args.input, *flags) for flags in ([], ["--no-references"])] for _ in range(args.runs)
    ]
    if pairs:
        seconds, without = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
        summary = pairs[0][0][1]
        values = sum(reference["values"] for reference in summary["references"])
        print(f"{summary['input_bytes'] / 1e6:.0f} MB, {summary['documents']} documents, ", end="")
        print(f"{len(summary['references'])} references with {values} values")
        print(f"{seconds:.3f} s with references, {without:.3f} s without: {seconds / without - 1:+.1%}")


if __name__ == "__main__":
    main()
