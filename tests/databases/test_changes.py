"""Outputs of changes: after their load the tables equal a full load, and a wrong load harms nothing."""

import json
import os
import random
import signal
import subprocess
import time

import documents
import pytest
from emulators import EMULATORS
from nights import Shop
from servers import DATABASES, Postgres
from test_tenants import UNION
from test_warehouses import assert_sqlfluff_parses, assert_zetasql_parses, rendered

SEEDS = int(os.environ.get("UNBSON_CHAIN_SEEDS", "2"))
# Each call of ClickHouse's stand-in starts the engine anew, so it is left out of the tests with many loads.
quick_targets = pytest.mark.parametrize("target", [name for name in DATABASES if name != "clickhouse"])


@pytest.fixture
def chain(convert, target, tmp_path):
    """Converts the next night's backup, and gives its changes and its full output."""
    made = []

    def night(source, *options):
        if not made:
            made.append(convert(source, target, "--track", *options))
            return made[0], made[0]
        made.append(convert(source, target, "--since", made[-1].folder))
        return made[-1], convert(source, target, "--mapping", made[-1].folder / "mapping.toml", *options)

    return night


def order(key, note="same", **more):
    return {"_id": key, "note": note, "items": [{"sku": "pan"}, {"sku": note}], **more}


@pytest.fixture
def week(chain, tmp_path, target):
    """Three nights. The second adds a column, a table and a collection, and replaces a collection whole."""
    backups = [
        {"orders": [order(n) for n in range(200)], "log": [{"a": 1}]},
        {
            "orders": [order(0, "new", gift=True, tags=["a"]), *map(order, range(2, 220))],
            "log": [{"a": 2}, {"a": 3}],
            "users": [{"_id": "ada"}],
        },
        {"orders": [order(0), *map(order, range(5, 220))], "log": [], "users": [{"_id": "bob"}]},
    ]
    options = ["--format", "csv"] if target == "redshift" else []
    folders = [tmp_path / f"night{n}/shop" for n in range(3)]
    return [chain(documents.write(folder, **it), *options) for folder, it in zip(folders, backups, strict=True)]


def assert_holds(full, database):
    full.assert_loaded(database)
    assert database.tables() == {table["name"] for table in full.tables}


def assert_refused(output, database, message, *options):
    done = output.try_load(database, *options)
    assert done.returncode == 1 and message in done.stderr, done.stderr


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_chain_of_random_nights_equals_a_full_load(chain, database, target, seed, tmp_path):
    """Under an odd seed the shops are tenants, of which one more joins each night."""
    shops = [Shop(seed)]
    for night in range(3 if target == "clickhouse" else 6):
        folder = tmp_path / f"night{night}"
        for number, shop in enumerate(shops):
            shop.dump(folder / f"tenant_{number}")
            shop.pass_a_day()
        changes, full = chain(folder, *(UNION if seed % 2 else []))
        changes.load(database, *(["--keys" if target == "duckdb" else "--foreign-keys"] if seed % 4 < 2 else []))
        full.assert_loaded(database)
        if seed % 2:
            shops.append(Shop(1000 * seed + night))


@quick_targets
def test_changes_twice_out_of_order_or_in_the_wrong_database_harm_nothing(week, database, convert, target, tmp_path):
    (monday, _), (tuesday, full_tuesday), (wednesday, full_wednesday) = week
    assert_refused(tuesday, database, "name the database that has the earlier output", "--replace")
    assert database.all_tables() == set()
    # The same tables and rows, but from another chain.
    convert(tmp_path / "night0/shop", target).load(database)
    assert_refused(tuesday, database, "load the outputs in their order")
    monday.load(database, "--replace")
    assert "loaded already" in monday.load(database).stderr
    assert_refused(wednesday, database, "load the outputs in their order", "--replace")
    assert_holds(monday, database)

    tuesday.load(database)
    assert "loaded already" in tuesday.load(database).stderr
    assert_holds(full_tuesday, database)
    wednesday.load(database)
    assert_refused(tuesday, database, "load the outputs in their order")
    assert_holds(full_wednesday, database)


@pytest.mark.parametrize("target", EMULATORS)
def test_changes_load_into_the_emulators(week, database, target):
    for changes, full in week[:2]:
        changes.load(database)
        assert_holds(full, database)


@pytest.mark.parametrize("target", ["sqlserver", "snowflake", "redshift", "bigquery"])
def test_the_warehouses_statements_parse(week, target):
    _, patching = rendered(week[1][0])
    assert "DELETE FROM" in patching and "deleted/" in patching
    if target == "bigquery":
        assert_zetasql_parses(patching)
    else:
        assert_sqlfluff_parses(patching, target)


@quick_targets
def test_a_killed_load_is_finished_by_running_it_again(week, database, target):
    (monday, _), (tuesday, full), _ = week
    monday.load(database)
    began = time.monotonic()
    tuesday.load(database)
    duration = time.monotonic() - began
    chance = random.Random(1)
    for _ in range(4):
        monday.load(database, "--replace")
        database.query("DROP TABLE IF EXISTS users_overflow", "DROP TABLE users")
        command = [tuesday.script("load.sh"), "--", *database.arguments()]
        quiet = dict.fromkeys(["stdin", "stderr"], subprocess.DEVNULL)
        env = database.env | {"TMPDIR": str(tuesday.folder.parent)}
        load = subprocess.Popen(command, env=env, cwd=database.folder, start_new_session=True, **quiet)
        time.sleep(chance.uniform(0.4, 1) * duration)
        os.killpg(load.pid, signal.SIGKILL)
        load.wait()
        # The client may hold its file for a moment longer.
        time.sleep(0.2)
        tuesday.load(database)
        assert_holds(full, database)


@pytest.mark.parametrize(
    ("target", "statement"),
    [("mysql", "--: do patch"), ("mariadb", "--: do marked_loaded"), ("clickhouse", "--: do marked_loaded")],
)
def test_a_failure_around_the_patch_is_marked_and_bars_the_next_night(week, database, target, statement):
    (monday, _), (tuesday, full), (wednesday, _) = week
    monday.load(database)
    steps = tuesday.script("steps.sql").read_text()
    tuesday.script("steps.sql").write_text(steps.replace(statement, f"SELECT no_such_column;\n{statement}", 1))
    assert tuesday.try_load(database).returncode == 3
    assert_refused(wednesday, database, "is unfinished")
    tuesday.script("steps.sql").write_text(steps)
    tuesday.load(database)
    assert_holds(full, database)


def test_rows_that_were_removed_by_hand_stop_the_load(week, database, target):
    (monday, _), (tuesday, _), _ = week
    monday.load(database)
    database.query("DELETE FROM orders_items WHERE orders_id = 7", "DELETE FROM orders WHERE _id = 7")
    assert_refused(tuesday, database, "should have 198 rows besides")
    assert database.tables() == {table["name"] for table in monday.tables}
    assert database.rows("SELECT note FROM orders WHERE _id = 0")[0][0] in ("same", b"same")


@pytest.mark.parametrize("target", ["postgres", "mysql", "mariadb"])
def test_a_foreign_key_of_the_users_stays_and_holds(week, database, target):
    (monday, _), (tuesday, full), (wednesday, _) = week
    monday.load(database)
    database.query(
        "CREATE TABLE mine (id INT, CONSTRAINT my_key FOREIGN KEY (id) REFERENCES orders (_id))",
        "INSERT INTO mine VALUES (0), (3)",
        "CREATE INDEX my_index ON orders_items (position)",
    )
    tuesday.load(database)
    assert_refused(wednesday, database, "my_key")
    full.assert_loaded(database)


@pytest.mark.parametrize("target", ["clickhouse"])
def test_a_materialized_view_that_would_get_the_rows_again_stops_the_load(week, database, target):
    week[0][0].load(database)
    database.query("CREATE MATERIALIZED VIEW notes ENGINE = Log AS SELECT note FROM orders")
    assert_refused(week[1][0], database, "materialized view notes would act on")


@quick_targets
def test_unique_values_can_swap_and_then_repeat(chain, database, target, tmp_path):
    index = {"indexes": [{"v": 2, "key": {"seat": 1}, "name": "seat_1", "unique": True}]}
    for night, seats in enumerate([(1, 2, 3), (2, 1, 3), (3, 1, 3)]):
        source = documents.write(tmp_path / f"{night}/shop", people=[{"_id": n, "seat": s} for n, s in enumerate(seats)])
        (source / "people.metadata.json").write_text(json.dumps(index))
        changes, full = chain(source)
        changes.load(database, *(["--keys"] if target == "duckdb" else []))
        full.assert_loaded(database)


def test_hard_keys_are_deleted(chain, database, target, tmp_path):
    keys = {
        "texts": [key for key in documents.KEYS if len(key) < 100] + documents.HOSTILE + ["NULL", "a\n\\.\nb"],
        "binaries": [b"", b"\0", b"a", b"A"],
        "dates": [documents.DatetimeMS(millis) for millis in (0, 1, 2)],
        "uuids": documents.VALUES["uuids"],
        "objects": [{"a": n, "b": "x"} for n in range(3)],
    }
    for night, step in enumerate([1, 2, 100]):
        collections = {name: [{"_id": key, "tags": [1]} for key in all[::step]] for name, all in keys.items()}
        changes, full = chain(documents.write(tmp_path / f"{night}/shop", **collections))
        changes.load(database)
        assert_holds(full, database)
    assert all(table["rows"] == 0 for table in changes.tables)


@pytest.mark.parametrize("target", ["postgres"])
def test_postgres_readers_go_on_and_see_the_earlier_rows(chain, database, target, tmp_path):
    """An open transaction that has read every table holds locks that any exclusive one would wait for."""
    nights = []
    for night in range(2):
        keys = [documents.ObjectId(bytes([n] * 12)) for n in range(1, 30 - 5 * night)]
        people = [{"_id": key, "parentId": keys[n // 2] if n else None, "night": night} for n, key in enumerate(keys)]
        orders = [order(n, str(night), personId=key) for n, key in enumerate(keys)]
        source = documents.write(tmp_path / f"{night}/shop", people=people, orders=orders, log=[{"a": night}])
        nights.append(chain(source))
    (monday, _), (tuesday, full) = nights
    assert monday.plan["trees"] and len(monday.plan["references"]) == 2
    monday.load(database, "--foreign-keys")
    counted = "SELECT COUNT(*) FROM pg_constraint WHERE conname LIKE 'unbson_ref%'"
    with Postgres.connect(database.folder, database.name) as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        for name in database.tables():
            reader.execute(f"SELECT * FROM {name}".encode())
        database.env["PGOPTIONS"] = "-c lock_timeout=5s"
        tuesday.load(database)
        assert reader.execute("SELECT a FROM log").fetchall() == [(0,)]
    full.assert_loaded(database)
    assert database.rows(counted) == [(2,)]


@pytest.mark.parametrize("target", ["duckdb", "postgres", "mariadb"])
def test_a_renamed_root_table_replaces_the_earlier_one(chain, database, target, tmp_path):
    source = documents.write(tmp_path / "shop", orders=[order(1)])
    monday, _ = chain(source)
    monday.load(database)
    mapping = monday.folder / "mapping.toml"
    mapping.write_text(mapping.read_text().replace('table = "orders"', 'table = "sales"'))
    changes, full = chain(source)
    changes.load(database)
    assert "sales" in database.tables()
    assert_holds(full, database)


@pytest.mark.parametrize("target", ["duckdb"])
@pytest.mark.parametrize("keys_from", [0, 2])
def test_duckdb_takes_keys_on_any_night_and_a_second_database(chain, database, target, keys_from, tmp_path):
    for night, value in enumerate([1, 1.5, 2.5, 3.5]):
        for name in ["first", "second"][: night + 1]:
            documents.write(tmp_path / f"{night}/{name}", c=[{"_id": 1, "v": value} | ({"a": [{"x": 1}]} if night else {})])
        changes, full = chain(tmp_path / str(night))
        changes.load(database, *(["--keys"] if night == keys_from else []))
        full.assert_loaded(database)
    keyed = "SELECT table_name FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY' AND schema_name = 'main'"
    assert {"c", "c_a"} <= {name for (name,) in database.rows(keyed)}


@pytest.mark.parametrize("target", ["postgres"])
def test_a_rule_that_would_act_on_the_changes_is_named(week, database, target):
    week[0][0].load(database)
    database.query("CREATE TABLE mine (id INT)", "CREATE RULE tidy AS ON DELETE TO orders DO ALSO DELETE FROM mine")
    assert_refused(week[1][0], database, "rule tidy would act on")
