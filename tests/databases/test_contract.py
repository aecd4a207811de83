"""What load.sh promises in every database: it checks, refuses, replaces, and changes nothing when it fails."""

import subprocess
import time
from datetime import timedelta

import documents
import pyarrow
import pyarrow.parquet
import pytest
from output import Output
from servers import DATABASES

# A column of `orders`, its first row's text in a CSV file before and after, and the same change in Parquet.
CHANGES = {
    "shorter text": ("note", '"second"', '"secon"', lambda text: text[:-1]),
    "lost value": ("quantity", "4321", "NULL", lambda _: None),
    "shifted date": ("placed", "2020-01-02", "2020-01-01", lambda date: date - timedelta(days=1)),
}


def rewrite(output, table, change_text, change_rows):
    """Changes a data file and its entry in files.tsv, so that only the database can notice."""
    (file,) = output.table(table)["files"]
    path = output.folder / file
    if path.suffix == ".csv":
        path.write_text(change_text(path.read_text()))
    else:
        data = pyarrow.parquet.read_table(path)
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(change_rows(data.to_pylist()), data.schema), path)
    digest = subprocess.check_output(["xxh128sum", path], text=True).split()[0]
    lines = [line for line in output.script("files.tsv").read_text().splitlines() if not line.endswith(f"\t{file}")]
    output.script("files.tsv").write_text("\n".join([*lines, f"{path.stat().st_size}\t{digest}\t{file}\n"]))


@pytest.fixture(params=[*DATABASES, "redshift"])
def target(request):
    return request.param


@pytest.fixture
def format_options(target):
    """PostgreSQL, which stands in for Redshift, reads no Parquet."""
    return ["--format", "csv"] if target == "redshift" else []


@pytest.fixture
def earlier(convert, orders, database, target, format_options):
    """An output that is in the database already."""
    output = convert(orders("first"), target, *format_options)
    output.load(database)
    return output


@pytest.fixture
def later(convert, orders, target, format_options):
    return convert(orders("second"), target, *format_options)


def assert_refused(later, earlier, database, message, *options):
    done = later.try_load(database, *options)
    assert done.returncode == 1
    assert message in (done.stdout + done.stderr).lower()
    assert database.tables() == {"orders", "orders_items"}
    earlier.assert_loaded(database)


def test_existing_tables_are_replaced_only_on_request(earlier, later, database):
    assert_refused(later, earlier, database, "orders exists already: pass --replace")
    later.load(database, "--replace")
    later.assert_loaded(database)
    assert database.tables() == {"orders", "orders_items"}


def test_replace_needs_no_earlier_tables(later, database):
    later.load(database, "--replace")
    later.assert_loaded(database)


def test_a_missing_row_fails_and_keeps_the_earlier_tables(earlier, later, database):
    rewrite(later, "orders_items", lambda text: "".join(text.splitlines(True)[:-1]), lambda rows: rows[:-1])
    assert_refused(later, earlier, database, "orders_items should have 4 rows", "--replace")


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_column_fails_and_keeps_the_earlier_tables(earlier, later, database, change):
    name, before, after, alter = CHANGES[change]
    null = later.plan.get("csv", {}).get("null")
    first_changed = lambda rows: [{**rows[0], name: alter(rows[0][name])}, *rows[1:]]
    rewrite(later, "orders", lambda text: text.replace(before, after.replace("NULL", null), 1), first_changed)
    assert_refused(later, earlier, database, f"orders.{name} should have", "--replace")


def test_a_changed_digit_fails_before_the_load(earlier, later, database):
    path = later.folder / later.table("orders")["files"][0]
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert_refused(later, earlier, database, "has changed since unbson wrote it", "--replace")


@pytest.mark.parametrize("target", DATABASES)
def test_a_value_that_does_not_parse_leaves_no_tables(convert, orders, database, target):
    """MySQL would store a zero, warn, and succeed."""
    output = convert(orders(), target, "--format", "csv")
    rewrite(output, "orders", lambda text: text.replace("4321", "many", 1), None)
    assert output.try_load(database).returncode == 1
    assert database.tables() == set()


def test_the_output_loads_from_any_place(later, database, tmp_path):
    moved = later.folder.rename(tmp_path / 'it\'s "$(touch escaped)" [1]*, a=9 | &\n')
    output = Output(moved, later.target)
    output.load(database)
    output.assert_loaded(database)


@pytest.mark.parametrize("target", ["duckdb", "postgres", "mysql", "mariadb"])
def test_keys_are_enforced_and_stay(earlier, later, database, target):
    if target == "duckdb":
        assert database.rows("SELECT * FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY'") == []
        earlier.load(database, "--replace", "--keys")
    later.load(database, "--replace")
    insert = "INSERT INTO orders_items (orders_id, position) VALUES ({}, 0)"
    with pytest.raises(Exception, match=r"(?i)duplicate"):
        database.query(insert.format(71))
    if target != "duckdb":
        with pytest.raises(Exception, match="foreign key"):
            database.query(insert.format(73))


def test_a_load_prints_a_line_for_each_table_and_nothing_else(later, database):
    lines = ["loading orders, 2 rows", "loading orders_items, 4 rows", "all tables are loaded and checked"]
    for options in [], ["--replace"]:
        done = later.load(database, *options)
        assert (done.stdout, done.stderr.splitlines()) == ("", [f"load.sh: {line}" for line in lines])


@pytest.mark.parametrize("target", ["mysql", "mariadb"])
def test_the_planner_knows_the_rows(later, database):
    later.load(database)
    known = "SELECT n_rows FROM mysql.innodb_table_stats WHERE database_name = DATABASE() AND table_name = 'orders'"
    assert database.rows(known) == [(2,)]


@pytest.mark.parametrize("target", ["postgres"])
def test_statistics_are_coarse_only_where_autovacuum_will_refine_them(convert, database, target, tmp_path):
    output = convert(documents.write(tmp_path / "in", orders=[{"_id": n} for n in range(1000)]), target)
    buckets = "SELECT array_length(histogram_bounds, 1) - 1 FROM pg_stats WHERE tablename = 'orders'"
    pending = "SELECT n_mod_since_analyze, autoanalyze_count FROM pg_stat_user_tables WHERE relname = 'orders'"
    output.load(database)
    assert database.rows(buckets) in ([(25,)], [(100,)])
    # The server counts a session's rows only as that ends.
    deadline = time.monotonic() + 30
    while database.rows(pending) not in ([(1000, 0)], [(0, 1)]):
        assert time.monotonic() < deadline, database.rows(pending)
        time.sleep(0.1)

    database.query("ALTER TABLE orders SET (autovacuum_enabled = false)")
    output.load(database, "--replace")
    assert database.rows(buckets) == [(100,)]


@pytest.mark.parametrize("target", ["duckdb"])
@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_views_on_the_files_copy_nothing(convert, orders, earlier, database, target, file_format, tmp_path):
    folder = convert(orders("second"), target, "--format", file_format).folder
    output = Output(folder.rename(tmp_path / "it's [1]*?, a=9 | &"), target)
    for _ in range(2):
        output.load(database, "--views", "--replace")
        output.assert_loaded(database)
        assert database.rows("SELECT table_name FROM duckdb_tables()") == [("unbson_loaded",)]
    earlier.load(database, "--replace")
    earlier.assert_loaded(database)


@pytest.mark.parametrize("target", DATABASES)
def test_the_default_schema_loads_beside_named_ones(convert, database, target, tmp_path):
    """The collections have one name, and the default schema stands between the others."""
    for name in ("aa", "bb", "cc"):
        nodes = [{"_id": f"{name}{n}", "parent": f"{name}0" if n else None, "tags": [name]} for n in range(3)]
        documents.write(tmp_path / "in" / name, nodes=nodes)
    pinned = convert(tmp_path / "in", target, "--include", "bb.*").folder / "mapping.toml"
    with pinned.open("a") as file:
        file.writelines(f"[collections.'{name}.nodes']\nschema = '{name}'\n" for name in ("aa", "cc"))
    output = convert(tmp_path / "in", target, "--mapping", pinned)
    assert {table.get("schema") for table in output.tables} == {"aa", None, "cc"}
    for options in [], ["--replace"]:
        output.load(database, "--foreign-keys", *options)
        output.assert_loaded(database)
        for schema in ("aa", None, "cc"):
            query = f"SELECT COUNT(*) FROM {database.quote(schema, 'nodes_tree')} WHERE ancestor = '{schema or 'bb'}0'"
            assert database.rows(query) == [(3,)]


@pytest.mark.parametrize("target", ["duckdb", "postgres"])
def test_replace_spares_a_namesake_in_another_schema(convert, dump, database, target):
    database.query("CREATE TABLE products AS SELECT 1 AS mine")
    convert(dump, target, "--include", "*.products").load(database, "--replace")
    assert database.rows("SELECT mine FROM products") == [(1,)]


@pytest.mark.parametrize("target", ["mysql"])
def test_a_server_that_refuses_local_files_is_named(later, database):
    database.query("SET GLOBAL local_infile = 0")
    done = later.try_load(database)
    database.query("SET GLOBAL local_infile = 1")
    assert done.returncode == 1 and "SET GLOBAL local_infile = 1" in done.stderr
