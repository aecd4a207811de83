#!/usr/bin/env python3
"""Write seeded benchmark collections, each as NAME.bson and NAME.json (relaxed Extended JSON Lines)."""

import argparse
import base64
import itertools
import json
import random
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import bson
from bson import Binary, Int64, ObjectId

EPOCH = datetime(2024, 1, 1)
Document = dict[str, Any]


class Fake:
    """Invented values with a skew like that of real data."""

    def __init__(self, seed: int) -> None:
        self.r = r = random.Random(seed)
        letters = "etaoinshrdlcumwfgypbvk"
        self.words = ["".join(r.choices(letters, k=r.randint(2, 10))) for _ in range(20_000)]
        self.words[40:44] = ["café", "über", "東京", "🙂"]
        self.weights = list(itertools.accumulate(1 / n for n in range(1, len(self.words) + 1)))
        self.people = [ObjectId(r.randbytes(12)) for _ in range(50_000)]

    def id(self, n: int) -> ObjectId:
        return ObjectId((1_704_067_200 + n // 9).to_bytes(4) + b"\x5a\x11\xc3\x07\xee" + (n % 2**24).to_bytes(3))

    def text(self, low: int, high: int) -> str:
        return " ".join(self.r.choices(self.words, cum_weights=self.weights, k=self.r.randint(low, high)))

    def pick(self, among: int) -> str:
        return self.words[100 + self.r.randrange(among)]

    def time(self, n: int) -> datetime:
        return EPOCH + timedelta(milliseconds=n * 111 + self.r.randrange(5000))

    def money(self) -> float:
        return self.r.randrange(100, 50_000) / 100


def events(f: Fake, n: int) -> Document:
    """Flat and regular."""
    r = f.r
    return {
        "_id": f.id(n), "userId": r.choice(f.people), "session": r.randbytes(8).hex(), "kind": f.pick(12),
        "at": f.time(n), "url": "/" + f.text(2, 4).replace(" ", "/"), "country": f.pick(60),
        "status": r.choice([200, 200, 200, 304, 404]), "bytes": Int64(r.randrange(2**34)),
        "latency": round(r.expovariate(0.02), 3), "cached": r.random() < 0.3, "agent": f.pick(300),
    }


def orders(f: Fake, n: int) -> Document:
    """Subdocuments, and arrays three levels deep."""
    r = f.r
    items = [
        {"sku": f"SKU-{r.randrange(30_000):05}", "title": f.text(2, 5), "quantity": r.randint(1, 5),
         "price": f.money(), "tags": [f.pick(80) for _ in range(r.randint(1, 3))],
         "discounts": [{"code": f.pick(40), "amount": f.money()} for _ in range(r.choice([0, 0, 1, 2]))]}
        for _ in range(r.randint(1, 7))
    ]
    return {
        "_id": f.id(n), "customerId": r.choice(f.people), "placedAt": f.time(n), "status": f.pick(5), "total": f.money(),
        "shipping": {"street": f.text(2, 4), "city": f.pick(900), "zip": f"{r.randrange(99_999):05}",
                     "geo": {"lat": round(r.uniform(-60, 70), 5), "lon": round(r.uniform(-180, 180), 5)}},
        "items": items,
    }


def posts(f: Fake, n: int) -> Document:
    """Mostly text."""
    r = f.r
    return {
        "_id": f.id(n), "title": f.text(3, 10), "body": "\n".join(f.text(20, 90) for _ in range(r.randint(1, 8))),
        "author": {"_id": r.choice(f.people), "name": f.text(2, 2)}, "createdAt": f.time(n),
        "comments": [{"userId": r.choice(f.people), "text": f.text(3, 40), "likes": r.randrange(50)}
                     for _ in range(r.randrange(8))],
    }


def catalog(f: Fake, n: int) -> Document:
    """Wide and sparse: about 20 of 300 fields, in no fixed order."""
    r = f.r
    makers: list[Callable[[], Any]] = [lambda: f.pick(200), lambda: r.randrange(5000), f.money, lambda: r.random() < 0.5]
    fields = {f"{f.words[500 + k]}Spec{k}": makers[k % 4]() for k in r.sample(range(300), r.randint(8, 32))}
    return {"_id": f.id(n), "name": f.text(2, 6), **fields}


def profiles(f: Fake, n: int) -> Document:
    """Optional fields: each is missing from half the documents, and some are null."""
    r = f.r
    fields = {
        "email": f"{f.pick(9000)}.{f.pick(9000)}@{f.pick(30)}.example", "displayName": f.text(2, 3),
        "phone": f"+1 555 {r.randrange(10**7):07}", "birthYear": r.randint(1940, 2010), "lastLoginAt": f.time(n),
        "locale": f.pick(40), "newsletter": r.random() < 0.5, "balance": f.money(), "invitedBy": r.choice(f.people),
        "bio": f.text(4, 20), "loginCount": int(r.expovariate(0.01)), "plan": f.pick(4),
        "preferences": {"theme": f.pick(3), "pageSize": r.choice([10, 25, 50])},
    }
    present = {key: None if r.random() < 0.1 else value for key, value in fields.items() if r.random() < 0.5}
    return {"_id": f.id(n), **present}


def readings(f: Fake, n: int) -> Document:
    """Long arrays of numbers."""
    r = f.r
    level = r.uniform(10, 90)
    return {
        "_id": f.id(n), "sensor": f.pick(500), "from": f.time(n),
        "samples": [round(r.gauss(level, 4), 4) for _ in range(r.randint(200, 1000))],
        "counts": [r.randrange(2000) for _ in range(r.randint(50, 400))],
    }


def messy(f: Fake, n: int) -> Document:
    """Fields of mixed types, and a map."""
    r = f.r
    days = sorted(r.sample(range(150), r.randint(1, 8)))
    return {
        "_id": f.id(n), "code": r.choice([r.randrange(10**5), f"C-{r.randrange(10**5)}"]),
        "weight": r.choice([r.randrange(90), f.money(), ""]), "note": r.choice([None, f.text(2, 9)]),
        "visits": {f"{EPOCH + timedelta(days=day):%Y-%m-%d}": r.randrange(40) for day in days},
    }


def tokens(f: Fake, n: int) -> Document:
    """Random strings as keys, and UUIDs."""
    r = f.r
    return {
        "_id": base64.urlsafe_b64encode(r.randbytes(15)).decode(), "device": Binary(r.randbytes(16), 4),
        "issuedAt": f.time(n), "address": ".".join(str(r.randrange(256)) for _ in range(4)),
        "scopes": [f.pick(25) for _ in range(r.randint(1, 4))],
    }


def files(f: Fake, n: int) -> Document:
    """Large binaries, as GridFS stores them."""
    return {"_id": f.id(n), "files_id": f.people[n // 7 % len(f.people)], "n": n % 7, "data": f.r.randbytes(261_120)}


def votes(f: Fake, n: int) -> Document:
    """Very small documents."""
    return {"_id": f.id(n), "v": f.r.randrange(5)}


def counters(f: Fake, n: int) -> Document:
    """Two integers, of which the key is random."""
    return {"_id": f.r.getrandbits(62), "n": f.r.randrange(1000)}


def candles(f: Fake, n: int) -> Document:
    """A subdocument as the key, and doubles with all their digits."""
    prices = {name: f.r.random() * 99 for name in "ohlc"}
    return {"_id": {"symbol": f.pick(300), "n": n}, **prices, "v": f.r.randrange(10**6)}


def logs(f: Fake, n: int) -> Document:
    """Text that is full of escapes."""
    r = f.r
    calls = (f'{f.pick(500)}.{f.pick(900)}("C:\\{f.pick(70)}":{r.randrange(999)})' for _ in range(r.randint(1, 14)))
    return {
        "_id": f.id(n), "t": f.time(n), "level": f.pick(4), "msg": "\n\tat ".join(calls),
        "ctx": {"host": f.pick(30), "pid": r.randrange(9999)},
    }


def graph(f: Fake, n: int) -> Document:
    """Long arrays of references to the collection itself."""
    friends = [f.id(f.r.randrange(150_000)) for _ in range(f.r.randint(0, 70))]
    return {"_id": f.id(n), "name": f.pick(9000), "friendIds": friends}


Shape = Callable[[Fake, int], Document]
SHAPES: dict[str, Shape] = {
    shape.__name__: shape
    for shape in (events, orders, posts, catalog, profiles, readings, messy, tokens, files, votes,
                  counters, candles, logs, graph)
}


def extended(value: object) -> Document:
    if isinstance(value, bytes):
        subtype = value.subtype if isinstance(value, Binary) else 0
        return {"$binary": {"base64": base64.b64encode(value).decode(), "subType": f"{subtype:02x}"}}
    if isinstance(value, datetime):
        return {"$date": value.isoformat(timespec="milliseconds") + "Z"}
    return {"$oid": str(value)}


def write(name: str, folder: Path, megabytes: float, seed: int = 1) -> None:
    """Write both files of a workload. They appear only once they are whole."""
    folder.mkdir(parents=True, exist_ok=True)
    fake, partial = Fake(seed), {suffix: folder / f"{name}.{suffix}.partial" for suffix in ("bson", "json")}
    with open(partial["bson"], "wb") as raw, open(partial["json"], "w", encoding="utf-8") as lines:
        for n in itertools.count():
            if raw.tell() >= megabytes * 10**6:
                break
            document = SHAPES[name](fake, n)
            raw.write(bson.encode(document))
            lines.write(json.dumps(document, default=extended, ensure_ascii=False, separators=(",", ":")) + "\n")
    for path in partial.values():
        path.rename(path.with_suffix(""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(SHAPES))
    parser.add_argument("--mb", type=float, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_intermixed_args()
    for name in args.names:
        write(name, args.folder, args.mb, args.seed)


if __name__ == "__main__":
    main()
