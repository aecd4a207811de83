"""`--duplicates first` keeps the documents that a real MongoDB server accepts."""

import json
import math
import random
import subprocess
from contextlib import suppress
from decimal import Context, Decimal

import bson
import pyarrow.parquet
import pymongo
from bson import Binary, Code, DatetimeMS, Decimal128, Int64, MaxKey, MinKey, ObjectId, Timestamp
from bson.raw_bson import RawBSONDocument
from mongo import mongod
from output import UNBSON

DECIMAL128 = Context(prec=34)


def spellings(double):
    """The double, and the numbers of other types that are equal to it or nearly so."""
    yield double
    yield Decimal128(repr(double))
    yield Decimal128(DECIMAL128.create_decimal(Decimal(double)))
    if math.isfinite(double):
        yield math.nextafter(double, math.inf)
        yield from (Int64(n) for n in (int(double) - 1, int(double), int(double) + 1) if -(2**63) <= n < 2**63)


def ids():
    chance = random.Random(1)
    doubles = [0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 2.0**53, 2.0**63, -(2.0**63), 2.0**64, 2.0**-48, 2.0**-49, 2.0**112]
    doubles += [2.0**113, 2.0**120, 1e22, 1e23, 1e38, 1e300, 5.0**22 * 2.0**120, 5e-324, math.nan, math.inf, -math.inf]
    doubles += [chance.randrange(1, 2 ** chance.randrange(1, 54)) * 2.0 ** chance.randrange(-60, 130) for _ in range(300)]
    numbers = [number for double in doubles for number in spellings(double)]
    numbers += [1, Decimal128("1.00"), Decimal128("-0E+9"), Decimal128("1E+400"), Decimal128("10E+399"), -math.nan]
    oid = ObjectId("0123456789abcdef01234567")
    others = ["1", "a", "A", "a ", "", "NaN", Code("a"), None, True, False, MinKey(), MaxKey(), oid, str(oid)]
    others += [DatetimeMS(1), Timestamp(0, 1), Binary(b"a" * 16, 0), Binary(b"a" * 16, 3), Binary(b"a" * 16, 4)]
    others += [{}, {"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": {}}, {"a": []}, {"a": [1]}, {"a": [1.0]}, {"a": {"0": 1}}]
    plain = numbers + others
    return plain + [{"k": value} for value in plain] + others


def documents():
    encoded = [bson.encode({"_id": value, "n": n}) for n, value in enumerate(ids())]
    # The driver cannot write a symbol, whose bytes are those of a string.
    for text in ("a", "only a symbol"):
        string = bson.encode({"_id": text, "n": len(encoded)})
        encoded.append(string[:4] + b"\x0e" + string[5:])
    return encoded


def test_duplicates_are_those_that_the_server_refuses(tmp_path_factory, tmp_path):
    encoded, accepted = documents(), []
    with mongod(tmp_path_factory.mktemp("mongo")) as (client, _):
        for n, document in enumerate(encoded):
            with suppress(pymongo.errors.DuplicateKeyError):
                client.ids.t.insert_one(RawBSONDocument(document))
                accepted.append(n)
    assert 1000 < len(accepted) < len(encoded) - 500

    source, out = tmp_path / "t.bson", tmp_path / "out"
    source.write_bytes(b"".join(encoded))
    subprocess.run([UNBSON, "convert", source, "-o", out, "--duplicates", "first"], check=True, capture_output=True)
    manifest = json.loads((out / "manifest.json").read_text())
    kept = pyarrow.parquet.read_table(out / manifest["targets"]["duckdb"]["tables"][0]["files"][0])["n"].to_pylist()
    assert [bson.decode(encoded[n]) for n in set(kept) ^ set(accepted)] == []
    assert manifest["collections"][0]["duplicates"] == len(encoded) - len(accepted)
    subprocess.run([UNBSON, "verify", out, source], check=True)
