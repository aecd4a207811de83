"""Large inputs that are one workload over and over: plain, or as a gzipped mongodump archive."""

import gzip
import lzma
from functools import cache
from pathlib import Path

import bson

MAGIC, TERMINATOR = bytes.fromhex("6de29981"), bytes.fromhex("ffffffff")
NAMESPACE = {"db": "shop", "collection": "orders"}
# That of gzip and of mongodump.
GZIP_LEVEL = 6
POLYNOMIAL, ONE = 0xC96C5795D7870F42, 1 << 63


def write_plain(path: Path, unit: bytes, copies: int) -> None:
    with open(path, "wb") as file:
        file.writelines(unit for _ in range(copies))


def write_gzipped_archive(path: Path, unit: bytes, copies: int) -> None:
    def header(is_last: bool, crc: int) -> bytes:
        return bson.encode({**NAMESPACE, "EOF": is_last, "CRC": bson.Int64(crc - (crc >> 63 << 64))})

    prelude = bson.encode({"concurrent_collections": 1, "version": "0.1"}) + bson.encode({**NAMESPACE, "metadata": "{}"})
    block = gzip.compress(header(False, 0) + unit + TERMINATOR, GZIP_LEVEL)
    with open(path, "wb") as file:
        file.write(gzip.compress(MAGIC + prelude + TERMINATOR))
        file.writelines(block for _ in range(copies))
        file.write(gzip.compress(header(True, crc64(unit, copies)) + TERMINATOR))


@cache
def crc64_of_one(unit: bytes) -> int:
    """An xz file has this checksum before its index and its 12-byte footer."""
    packed = lzma.compress(unit, check=lzma.CHECK_CRC64, preset=0)
    end = len(packed) - 12 - 4 * (1 + int.from_bytes(packed[-8:-4], "little"))
    return int.from_bytes(packed[end - 8 : end], "little")


def crc64(unit: bytes, copies: int) -> int:
    of_unit, shift, crc = crc64_of_one(unit), ONE, 0
    for bit in f"{8 * len(unit):b}":
        shift = times(times(shift, shift), ONE >> int(bit))
    for _ in range(copies):
        crc = times(crc, shift) ^ of_unit
    return crc


def times(left: int, right: int) -> int:
    """Multiplies polynomials, lowest power in the highest bit, modulo that of the checksum."""
    product = 0
    for bit in f"{left:064b}":
        product ^= right * int(bit)
        right = right >> 1 ^ POLYNOMIAL * (right & 1)
    return product
