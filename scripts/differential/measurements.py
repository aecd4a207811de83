"""Random measurements, made to reach every encoding that a compressed column has."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from random import Random
from typing import Any

from bson import Binary, Code, DatetimeMS, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp
from server import Document

MISSING = object()
DOUBLES = [0.0, -0.0, math.nan, math.inf, -math.inf, 5e-324, 1.7e308, 0.1 + 0.2, 2.0**53, 1e15 + 0.5]
OTHERS: list[object] = [None, MinKey(), MaxKey(), Regex("a.b", "i"), {}, [], [[]], {"e": {}}, "x" * 40]


def wrap(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def spelling(random: Random) -> Callable[[int], Any]:
    """A way to make a value of one type from a whole number."""
    scale, width, subtype = 10 ** random.randrange(10), random.randrange(19), random.choice([0, 5, 128])
    machine = random.randbytes(5)
    spellings: list[Callable[[int], Any]] = [
        lambda n: wrap(n, 32),
        lambda n: Int64(wrap(n, 64)),
        lambda n: wrap(n, 50) / scale,
        lambda n: wrap(n, 20) / 10 ** (n % 9),
        lambda n: math.sin(wrap(n, 30)),
        lambda n: DOUBLES[n % len(DOUBLES)],
        lambda n: n % 2 == 0,
        lambda n: DatetimeMS(wrap(n, 62)),
        lambda n: Timestamp((n >> 8) % (1 << 31) + 1, n % 256),
        lambda n: ObjectId(((n >> 10) % (1 << 32)).to_bytes(4) + machine + (n % (1 << 24)).to_bytes(3)),
        lambda n: Decimal128(Decimal(wrap(n, 80)).scaleb(-width)),
        lambda n: f"{n:x}"[-width:],
        lambda n: "é\0ab"[n % 5 :] * (n % 7),
        lambda n: Code(str(n)[:width]),
        lambda n: Binary((n % (1 << 8 * width)).to_bytes(width, "little"), subtype),
        lambda n: OTHERS[n % len(OTHERS)],
    ]
    return random.choice(spellings)


def scalars(random: Random) -> Iterator[Any]:
    """Stretches of values that drift, jump, repeat or are missing. Now and then the type changes."""
    spell, number = spelling(random), random.getrandbits(random.choice([4, 30, 64]))
    while True:
        if random.random() < 0.1:
            spell = spelling(random)
        size, shift = 1 << random.choice([1, 2, 5, 9, 20, 50, 62]), random.choice([0, 0, 0, 3, 12, 40, 90])
        moves, gaps = random.choice([0, 0.1, 1, 1]), random.choice([0, 0, 0, 0.2, 1])
        for _ in range(random.choice([1, 3, 20, 130, 400])):
            if random.random() < moves:
                number += random.randint(-size, size) << shift
            yield MISSING if random.random() < gaps else spell(number)


def values(random: Random, depth: int = 0) -> Iterator[Any]:
    """One field's values: scalars, or documents and arrays whose shape changes at times."""
    if depth == 3 or random.random() < 0.65:
        yield from scalars(random)
    while True:
        members = {key: values(random, depth + 1) for key in random.sample("abcdef", random.randrange(5))}
        as_array, gaps = random.random() < 0.4, random.choice([0, 0, 0.3])
        for _ in range(random.choice([1, 5, 60, 300])):
            document = present({key: next(member) for key, member in members.items()})
            yield MISSING if random.random() < gaps else list(document.values()) if as_array else document


def present(document: Document) -> Document:
    return {key: value for key, value in document.items() if value is not MISSING}


def measurements(random: Random) -> Iterator[Document]:
    """For a time series with the time field `t` and the meta field `m`."""
    fields = {f"f{number}" + "_" * random.choice([0, 0, 30]): values(random) for number in range(random.randint(1, 8))}
    metas = random.sample([MISSING, None, 1, "north", {"id": 1, "tags": ["a"]}, [1, 2]], random.randint(1, 3))
    time, jitter = random.choice([1_700_000_000_000, 1_700_000_000_000, -(10**11)]), random.choice([0, 3, 5000])
    while True:
        time += 250
        head = {"t": DatetimeMS(time + random.randint(0, jitter)), "m": random.choice(metas)}
        yield present(head | {key: next(field) for key, field in fields.items()})
