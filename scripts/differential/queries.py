#!/usr/bin/env python3
"""Compares `--where` with what a server finds, and `cat` with mongoexport and mongorestore.

Each seed stores random documents, with arrays, nulls, missing fields and mixed types, and dumps them. Random queries
must then select the same documents from the dump as from the server, or be refused by both.
"""

import subprocess
import sys
import tempfile
from datetime import datetime
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import bson
from bson import Binary, Code, DBRef, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp, json_util
from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument
from pymongo.errors import OperationFailure
from seeds import parse_arguments, run_seeds
from server import Document, Server, start

DOCUMENTS = 200
QUERIES = 300

# Few names and values, so that queries often meet them.
NAMES = ["a", "a", "a", "b", "b", "0", "1"]
COMMON = [None, 0, 1, 2, 1.0, 1.5, "a", "b", True]
NUMBERS = [
    *(-1, -0.0, 0.1, 1e-5, 1234567.0, 1e21, 2.0**53, float("nan"), float("inf"), float("-inf")),
    *(Int64(number) for number in (1, 2**53, 2**53 + 1, -(2**63))),
    *(Decimal128(text) for text in ("1.00", "0.1", "1.5", "-0", "NaN", "Infinity", "9007199254740993", "1E+400")),
]
TEXTS = ["", "A", "ab", "a\nb", "a\n", "é", "É", "1", '"\\\x01\x08\x0c\x7f<\u2028']
OTHERS = [
    *(False, MinKey(), MaxKey(), Code("a"), DBRef("a", 1), Timestamp(1, 2), Timestamp(2**31, 1)),
    *(b"", b"b", b"aa", Binary(b"a", 128), ObjectId("0" * 24), ObjectId("f" * 24)),
    *(datetime(1960, 1, 1), datetime(2026, 10, 1), datetime(2026, 10, 1, microsecond=120_000)),
]
PATTERNS = ["a", "^a", "^b", "a$", "^$", "a.b", "é", "^.$", r"\d", r"^\w+$", "^(?!a)", "a b"]
TYPES = ["number", "string", "array", "object", "null", "int", "long", "bool", "date", "regex", "minKey", 1, 19, 127]
COMPARISONS = ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)

    def several(self, least: int, most: int) -> range:
        return range(self.random.randint(least, most))

    def regex(self) -> Regex[str]:
        return Regex(self.random.choice(PATTERNS), self.random.choice(["", "", "i", "m", "s", "x", "im"]))

    def scalar(self) -> Any:
        pools: list[list[Any]] = [COMMON, NUMBERS, TEXTS, OTHERS, [self.regex()]]
        return self.random.choice(self.random.choices(pools, [30, 8, 5, 5, 1])[0])

    def value(self, depth: int) -> Any:
        kind = self.random.random() if depth else 1
        if kind < 0.35:
            return [self.value(depth - 1) for _ in self.several(0, 3)]
        return self.document(depth - 1) if kind < 0.6 else self.scalar()

    def document(self, depth: int) -> Document:
        return {self.random.choice(NAMES): self.value(depth) for _ in self.several(0, 4)}

    def operand(self) -> Any:
        return self.value(self.random.choice([0, 0, 0, 1, 2]))

    def operator(self, depth: int) -> Document:
        simple = [*COMPARISONS, "$in", "$nin", "$all", "$exists", "$type", "$regex", "$size"]
        match name := self.random.choice(simple + ["$not", "$elemMatch", "$elemMatch", "$all of"] * (depth > 0)):
            case "$in" | "$nin" | "$all":
                return {name: [self.operand() for _ in self.several(0, 3)]}
            case "$exists":
                return {name: self.random.choice([True, False, 0, 1, None, "no"])}
            case "$type":
                return {name: self.random.choice([self.random.choice(TYPES), self.random.sample(TYPES, 2)])}
            case "$regex":
                text = self.random.choice(PATTERNS)
                return self.random.choice([{name: self.regex()}, {name: text}, {name: text, "$options": "i"}])
            case "$size":
                return {name: self.random.choice([0, 1, 2, 2.0, 3])}
            case "$not":
                return {name: self.random.choice([self.regex(), self.operators(depth - 1), self.operators(depth - 1)])}
            case "$elemMatch":
                return self.element(depth - 1)
            case "$all of":
                return {"$all": [self.element(depth - 1) for _ in self.several(1, 2)]}
            case _:
                return {name: self.operand()}

    def element(self, depth: int) -> Document:
        return {"$elemMatch": self.random.choice([self.operators, self.query])(depth)}

    def operators(self, depth: int) -> Document:
        return self.operator(depth) | (self.operator(depth) if self.random.random() < 0.2 else {})

    def query(self, depth: int) -> Document:
        query: Document = {}
        for _ in range(self.random.choice([1, 1, 1, 2])):
            if depth and self.random.random() < 0.2:
                query[self.random.choice(["$and", "$or", "$nor"])] = [self.query(depth - 1) for _ in self.several(1, 3)]
            else:
                path = ".".join(self.random.choices(NAMES, k=self.random.choice([1, 1, 2, 2, 3, 4])))
                query[path] = self.operand() if self.random.random() < 0.2 else self.operators(depth)
        return query


def output(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, capture_output=True).stdout


def query_faults(server: Server, unbson: Path, dump: Path, query: Document) -> list[str]:
    try:
        expected = [document["_id"] for document in server.client.db.stored.find(query, ["_id"], sort=[("_id", 1)])]
    except OperationFailure:
        expected = None
    text = json_util.dumps(query, json_options=json_util.CANONICAL_JSON_OPTIONS)
    command = [str(unbson), "cat", str(dump), "--format=bson", "--threads=1", f"--where=stored:{text}"]
    run = subprocess.run(command, capture_output=True, check=False)
    if run.returncode == 2 and expected is None:
        return []
    if run.returncode != 0 or expected is None:
        return [f"{text}: refused by {'the server' if expected is None else run.stderr.decode()}"]
    found = sorted(document["_id"] for document in bson.decode_all(run.stdout))
    if found == expected:
        return []
    odd = min(set(found) ^ set(expected))
    document = server.client.db.stored.find_one(odd)
    return [f"{text}: only {'unbson' if odd in found else 'the server'} finds {document}"]


def tool_faults(server: Server, unbson: Path, dump: Path) -> list[str]:
    faults = []
    for mode in ("relaxed", "canonical"):
        exported = output(*server.command("mongoexport", "--db=db", "--collection=stored", f"--jsonFormat={mode}"))
        printed = output(unbson, "cat", dump, f"--format={mode}")
        pairs = zip(exported.split(b"\n"), printed.split(b"\n"), strict=True)
        faults += [f"mongoexport writes {theirs!r}, and cat {ours!r}" for theirs, ours in pairs if theirs != ours][:3]
    restore = server.command("mongorestore", "--db=db", "--collection=restored", "--maintainInsertionOrder", "-")
    subprocess.run(restore, input=output(unbson, "cat", dump, "--format=bson"), check=True, capture_output=True)
    raw = server.client.db.with_options(CodecOptions(RawBSONDocument))
    stored, restored = ([document.raw for document in raw[name].find()] for name in ("stored", "restored"))
    return faults + ["mongorestore makes other documents of cat's BSON"] * (stored != restored)


def check(server: Server, unbson: Path, seed: int, folder: Path) -> tuple[list[str], int]:
    """Gives what differs, and how often a document was held against a query."""
    generator = Generator(seed)
    server.client.drop_database("db")
    server.client.db.stored.insert_many({"_id": number} | generator.document(4) for number in range(DOCUMENTS))
    server.run("mongodump", "--db=db", f"--out={folder}")
    faults = tool_faults(server, unbson, folder)
    for _ in range(QUERIES):
        faults += query_faults(server, unbson, folder, generator.query(2))
    return faults, DOCUMENTS * QUERIES


def main() -> int:
    arguments = parse_arguments(__doc__)
    with tempfile.TemporaryDirectory() as scratch, start(Path(scratch) / "data", mongod=arguments.mongod) as server:
        return run_seeds(arguments, "queries", partial(check, server, arguments.unbson))


if __name__ == "__main__":
    sys.exit(main())
