"""Every value arrives unaltered in the five databases that run here."""

import math
import random
import shutil

import documents
import pytest
from bson import DatetimeMS, json_util
from output import plain
from servers import DATABASES

ROUTES = [
    *((target, []) for target in DATABASES),
    ("duckdb", ["--compression", "zstd"]),
    ("duckdb", ["--format", "csv"]),
    ("duckdb", ["--format", "csv", "--compression", "gzip"]),
    ("postgres", ["--compression", "gzip"]),
    ("clickhouse", ["--format", "csv"]),
    ("clickhouse", ["--format", "csv", "--compression", "gzip"]),
]
YEARS_1_TO_9999 = range(-62_135_596_800_000, 253_402_300_800_000)
YEARS_1900_TO_2299 = range(-2_208_988_800_000, 10_413_792_000_000)


def may_overflow(target, value):
    """Whether the target is documented not to hold the value."""
    match value:
        case str():
            return target == "postgres" and "\0" in value
        case float():
            negative_zero = target == "mariadb" and repr(value) == "-0.0"
            return negative_zero or (target in ("mysql", "mariadb") and not math.isfinite(value))
        case DatetimeMS():
            return int(value) not in (YEARS_1900_TO_2299 if target == "clickhouse" else YEARS_1_TO_9999)
        case documents.Decimal128():
            return value.to_decimal().is_nan()
    return False


@pytest.mark.parametrize(("target", "options"), ROUTES, ids=[" ".join([t, *options]) for t, options in ROUTES])
def test_hard_values_arrive_as_the_documents_hold_them(convert, hard, database, target, options):
    output = convert(hard, target, *options)
    output.load(database)
    output.assert_loaded(database)

    loaded = dict(zip((table["name"] for table in output.tables), output.loaded_rows(database), strict=True))
    for name, values in documents.VALUES.items():
        column = output.table(name)["columns"][1]
        overflow = {row[f"{name}_id"]: row["value"] for row in loaded.get(f"{name}_overflow", [])}
        for row, value in zip(loaded[name], [*values, None], strict=True):
            if may_overflow(target, value):
                canonical = json_util.dumps(value, json_options=json_util.CANONICAL_JSON_OPTIONS)
                assert plain(overflow.pop(row["_id"]), {"type": "json"}) == plain(canonical, {"type": "json"})
            elif isinstance(value, DatetimeMS):
                assert row["value"] == int(value)
            elif isinstance(value, documents.Decimal128) and column["type"] == "string":
                assert row["value"] == str(value)
            else:
                same = row["value"] == plain(documents.python_value(value), column)
                assert same, f"{name} {row['_id']}"
        assert not overflow, name
    assert {row["_id"] for row in loaded["keys"]} == set(documents.KEYS)


def test_the_shop_loads_and_joins(convert, dump, database, target):
    output = convert(dump / "shop", target)
    output.load(database, "--foreign-keys")
    output.assert_loaded(database)
    assert database.tables() >= {table["name"] for table in output.tables}
    join = "SELECT COUNT(*), COUNT(DISTINCT o._id) FROM orders o JOIN orders_items i ON i.orders_id = o._id"
    assert database.rows(join) == [(117, 60)]


def test_several_databases_load_as_schemas(convert, dump, database, target):
    output = convert(dump, target, "--include", "*.products", "--include", "metrics.scalars")
    for options in ([], ["--replace"]):
        output.load(database, *options)
        output.assert_loaded(database)
    counts = database.query(*(f"SELECT COUNT(*) FROM {database.quote(s, 'products')}" for s in ("shop", "warehouse")))
    assert counts == [[(24,)], [(8,)]]
    assert database.tables() == set()


@pytest.mark.parametrize("layout", ["tables", "native"])
def test_hostile_names_and_values_stay_text(convert, hostile, database, target, layout, tmp_path):
    output = convert(hostile, target, "--case", "preserve", "--nested", layout)
    output.load(database)
    assert "--replace" in output.try_load(database).stderr
    output.load(database, "--replace")
    output.assert_loaded(database)
    assert not [*tmp_path.parent.rglob("escaped"), *database.folder.glob("escaped")]


@pytest.fixture(scope="module")
def largest(tmp_path_factory):
    """Documents near MongoDB's limit, and so many that their table takes several files."""
    noise = random.Random(1).randbytes(15_000_100)
    blobs = [{"_id": n, "bytes": noise[n:]} for n in range(18)]
    texts = [{"_id": 0, "text": '"é\n' * 4_000_000}]
    return documents.write(tmp_path_factory.mktemp("input") / "largest", blobs=blobs, texts=texts), blobs, texts


def test_the_largest_values_arrive_from_several_files(convert, largest, database, target):
    source, blobs, texts = largest
    output = convert(source, target)
    assert len(output.table("blobs")["files"]) > 1
    output.load(database)
    same = output.loaded_rows(database) == [blobs, texts]
    shutil.rmtree(output.folder)
    assert same


@pytest.mark.parametrize("target", ["mysql", "mariadb"])
def test_names_that_the_servers_collation_takes_for_equal_stay_apart(convert, database, target, tmp_path):
    letters = [chr(code) for code in [*range(0x41, 0x500), *range(0x1E00, 0x2000)] if chr(code).isalpha()]
    weigh = "WEIGHT_STRING(_utf8mb3 x'{}' COLLATE utf8mb3_general_ci)"
    (weights,) = database.rows("SELECT " + ", ".join(weigh.format(letter.encode().hex()) for letter in letters))
    names = [letter for weight, letter in sorted(zip(weights, letters, strict=True)) if weights.count(weight) > 1]
    # Names of one weight stand side by side, and each collection overlaps the next by half.
    wide = {
        f"t{start}": [{"_id": 1, **{name: ord(name) for name in names[start : start + 200]}}]
        for start in range(0, len(names), 100)
    }
    parents = {name: [{"_id": 1, "a": [1]}] for name in ("t_ano", "t_año")}
    output = convert(documents.write(tmp_path / "in", **wide, **parents), target, "--case", "preserve")
    output.load(database)
    output.assert_loaded(database)


@pytest.mark.parametrize(("target", "options"), ROUTES, ids=[" ".join([t, *options]) for t, options in ROUTES])
def test_days_and_microseconds_arrive(convert, database, target, options, tmp_path):
    days = ["1900-01-01", "1969-12-31", "2024-02-29", "2299-12-31"]
    rows = [{"_id": n, "day": day, "at": f"{day}T23:59:59.999997Z"} for n, day in enumerate(days)]
    output = convert(documents.write(tmp_path / "in", t=rows), target, *options)
    assert [column["type"] for column in output.table("t")["columns"]] == ["int", "day", "date_us"]
    output.load(database)
    (loaded,) = output.loaded_rows(database)
    assert loaded == rows
