"""Collections of the values and names that databases are known to refuse or alter."""

import math
import random
import struct
import uuid
from decimal import Decimal

import bson
from bson import Binary, DatetimeMS, Decimal128, Int64, ObjectId

_random = random.Random(4)

# If any of these ran as a command, a file named `escaped` would appear.
HOSTILE = [
    "it's",
    'say "hi"',
    "$(touch escaped)",
    "`touch escaped`",
    "a\n\\! touch escaped\n.shell touch escaped\n!! touch escaped",
    "../../escaped",
    "'; DROP TABLE plain; --",
    "ends in \\",
    "a]b[c",
    "%s 100% :out &name <% x %> {x} $$",
    "/* open",
]

TEXTS = [
    *HOSTILE,
    *["", " ", " padded ", "NULL", "null", "\\N", "\\\\N", "\\", "\\.", "a\n\\.\nb", "a\r\n\\.\r\nb", '"', '""', ","],
    *["\r", "\n", "a\r\nb", "\t", "\x1a", "0x41", "\ufeffmark", "é", "名前", "😀", "\uffff", "{a,b}", "a\0b"],
    "é" * 40_000,
    "x" * 3_000_000,
]
DOUBLES = [
    *[0.0, -0.0, 0.1, 1e16, 1e-7, 5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, 2083.0322947900847],
    *[math.nan, math.inf, -math.inf],
    *(_random.uniform(-1000, 1000) for _ in range(200)),
    *(struct.unpack("d", struct.pack("Q", _random.getrandbits(63) % (0x7FF << 52)))[0] for _ in range(200)),
]
DAY = 86_400_000
MILLISECONDS = [0, -1, 1_583_629_200_123, -62_135_596_800_000, 253_402_300_799_999, -12_219_724_800_000, 2**62]
MILLISECONDS += [-25_567 * DAY, -25_567 * DAY - 1, 120_530 * DAY - 1, 120_530 * DAY]

# A collection for each, of documents with an `_id` and a `value`.
VALUES = {
    "texts": TEXTS,
    "doubles": DOUBLES,
    "ints": [0, -(2**31), 2**31 - 1],
    "longs": [Int64(-(2**63)), Int64(2**63 - 1), Int64(2**53 + 1)],
    "prices": [Decimal128(text) for text in ["0", "-0.01", "1234567890123456.78", "1.5E+3", "NaN"]],
    "amounts": [Decimal128(text) for text in ["1234567890123456789012345678.901234", "-0.000001"]],
    "wide": [Decimal128(text) for text in ["1.5E+30", "-1.234567890123456789012345678901234E+13"]],
    "wider": [Decimal128(text) for text in ["9.999999999999999999999999999999999E+6144", "1E-6176"]],
    "dates": [DatetimeMS(millis) for millis in MILLISECONDS],
    "bools": [True, False],
    "ids": [ObjectId(bytes(12)), ObjectId(b"\xff" * 12), ObjectId("123456789012345678901e23")],
    "uuids": [Binary.from_uuid(uuid.UUID(int=n)) for n in (0, 2**128 - 1, 0x00112233_4455_F677_0899_AABBCCDDEEFF)],
    "binaries": [b"", b"\0", b"NULL", bytes(range(256)), _random.randbytes(1_100_000)],
}
KEYS = ["a", "A", "á", "a ", "ss", "ß", "😀", "😁", "", "k" * 600]
# Selects the collections of `hard` on which the layout has an effect.
NESTED = [f"--include=*.{name}" for name in ("lists", "gaps", "objects", "deep")]


def python_value(value):
    """A member of VALUES, as a driver would give it."""
    match value:
        case Decimal128():
            return Decimal(str(value))
        case Binary():
            return value.as_uuid()
        case ObjectId():
            return str(value)
    return value


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def write(folder, **collections):
    folder.mkdir(parents=True)
    for name, documents in collections.items():
        (folder / f"{name}.bson").write_bytes(b"".join(map(bson.encode, documents)))
    return folder


def hard(folder):
    """Hard values as columns, as elements and inside subdocuments; hard keys; and rows too wide for one table."""
    columns = {
        name: [{"_id": index, "value": value} for index, value in enumerate([*values, None])]
        for name, values in VALUES.items()
    }
    short = {name: values[:-1] if name == "binaries" else values for name, values in VALUES.items()}
    short["texts"] = TEXTS[:-3]
    return write(
        folder,
        **columns,
        lists=[{"_id": 0, **short}, {"_id": 1, **{name: [] for name in VALUES}}],
        gaps=[{"_id": 0, "list": [1, None], "object": {"a": None, "b": ""}}, {"_id": 1}, {"_id": 2, "list": []}],
        objects=[{"_id": index, "inner": {"text": text, "list": [text]}} for index, text in enumerate(TEXTS)],
        deep=[{"_id": depth, "tree": nested(depth)} for depth in (20, 40, 120)],
        keys=[{"_id": key, "tags": [1, 2]} for key in KEYS],
        long_keys=[{"_id": _random.randbytes(1500).hex(), "tags": [1]}],
        binary_keys=[{"_id": key, "tags": [1]} for key in (b"", b"\0", b"\0\0", b"a", b"A")],
        date_keys=[{"_id": DatetimeMS(millis), "tags": [1]} for millis in (0, 1)],
        no_keys=[{"tags": [1]}, {"tags": [2]}],
        wide_text=[{"_id": n, **{f"text_{c}": "x" * n for c in range(400)}} for n in (23, 40, 100)],
        wide_numbers=[{"_id": 0, **{f"number_{c}": Int64(2**40) if c % 2 else c for c in range(1700)}}],
        empty=[],
    )


def hostile(folder):
    """Two databases, whose schemas, tables, columns and values are all hostile or reserved."""
    names = [
        *HOSTILE,
        "xmin",
        "DB_ROW_ID",
        "_row_exists",
        "_TABLE_x",
        "order",
        "a.b",
        "a,b",
        "İ",
        "i",
        "名前",
        "😀",
        "x" * 400,
        "é" * 200,
    ]
    document = {"_id": 1, **{name: name for name in names}, "inner": {name: [name] for name in HOSTILE}}
    quoted = ["".join(f"%{byte:02X}" for byte in name.encode()) for name in [*HOSTILE, "pg_class", "#t", "名" * 25]]
    write(
        folder / 'it\'s "$(touch escaped)" `x`', plain=[document], **{name: [{"_id": 1, "a": [1]}] for name in quoted}
    )
    write(folder / "sys", plain=[{"_id": 2}])
    return folder
