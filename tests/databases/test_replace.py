"""`--replace` keeps what users built on the tables, or stops by name before any change."""

import tarfile

import documents
import pytest
from output import ROOT, Output

ITEMS = [{"sku": "pan"}, {"sku": "pot"}]
FIRST = {"tenant": "a", "total": 5, "items": ITEMS}
VERSIONS = {
    "first": FIRST,
    "wider": {"added": "new", **FIRST},
    "narrower": {"tenant": "a", "items": ITEMS},
    "retyped": {**FIRST, "total": 5.5},
    "childless": {"tenant": "a", "total": 5},
    "another child": {**FIRST, "notes": [{"text": "x"}]},
}
MYSQL = ("mysql", "mariadb")


@pytest.fixture
def version(convert, target, tmp_path):
    """Converts two orders in one of their versions."""

    def make(name, *options, ids=(1, 2)):
        rows = [{"_id": n, **VERSIONS[name], "tenant": "ab"[place]} for place, n in enumerate(ids)]
        folder = tmp_path / f"{name}{ids}"
        if not folder.exists():
            documents.write(folder / "shop", orders=rows)
        return convert(folder / "shop", target, *options)

    return make


@pytest.fixture
def first(version, database):
    output = version("first")
    output.load(database)
    return output


def assert_stops(later, earlier, database, *names):
    before = database.tables()
    done = later.try_load(database, "--replace")
    assert done.returncode == 1 and "nothing was changed" in done.stderr, done.stderr
    assert all(name in done.stderr for name in names), done.stderr
    assert database.tables() == before
    earlier.assert_loaded(database)


def replace(output, database, *options):
    output.load(database, "--replace", *options)
    output.assert_loaded(database)


def text(value):
    return value.decode() if isinstance(value, bytes) else value


COMMENTS = {
    "duckdb": "SELECT comment FROM duckdb_tables() WHERE table_name = '{0}' UNION ALL "
    "SELECT comment FROM duckdb_columns() WHERE table_name = '{0}' AND column_name = '{1}'",
    "postgres": "SELECT obj_description('{0}'::REGCLASS) UNION ALL SELECT col_description(attrelid, attnum) "
    "FROM pg_attribute WHERE attrelid = '{0}'::REGCLASS AND attname = '{1}'",
    "clickhouse": "SELECT comment FROM system.tables WHERE database = 'test' AND name = '{0}' UNION ALL "
    "SELECT comment FROM system.columns WHERE database = 'test' AND table = '{0}' AND name = '{1}'",
    **dict.fromkeys(
        MYSQL,
        "SELECT table_comment FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '{0}' "
        "UNION ALL SELECT column_comment FROM information_schema.columns "
        "WHERE table_schema = DATABASE() AND table_name = '{0}' AND column_name = '{1}'",
    ),
}


def comments(database, table, column):
    return {text(comment) for (comment,) in database.rows(COMMENTS[database.target].format(table, column))}


def test_comments_name_the_source_unless_the_user_wrote_one(first, version, database, target):
    assert comments(database, "orders_items", "sku") == {
        "MongoDB collection shop.orders, field items",
        "MongoDB field items[].sku",
    }
    mine = "it's \"mine\",\n\tall"
    literal = "'" + mine.replace("'", "''") + "'"
    if target in MYSQL:
        database.query(f"ALTER TABLE orders COMMENT {literal}, MODIFY total INT COMMENT {literal}")
    elif target == "clickhouse":
        database.query(f"ALTER TABLE orders MODIFY COMMENT {literal}, COMMENT COLUMN total {literal}")
    else:
        database.query(f"COMMENT ON TABLE orders IS {literal}", f"COMMENT ON COLUMN orders.total IS {literal}")
    replace(version("wider"), database)
    assert comments(database, "orders", "added") == {mine, "MongoDB field added"}
    replace(version("retyped"), database)
    assert comments(database, "orders", "total") == {mine}


# For each kind of object: the statements that make it, a query that finds it, and that query's one value.
VIEW = ["CREATE VIEW mine AS SELECT _id, total FROM orders"], "SELECT MAX(total) FROM mine", 5
STAR_VIEW = ["CREATE VIEW mine AS SELECT * FROM orders"], *VIEW[1:]
MY_TABLE = "CREATE TABLE mine (id INT, CONSTRAINT my_key FOREIGN KEY (id) REFERENCES orders (_id){})"
IN_MYSQL = "SELECT COUNT(*) FROM information_schema.{} WHERE {}_schema = DATABASE() AND {}"
MYSQL_OBJECTS = {
    "view": VIEW,
    "view of all columns": STAR_VIEW,
    "index": (
        ["CREATE INDEX mine ON orders (total)"],
        IN_MYSQL.format("statistics", "table", "index_name = 'mine'"),
        1,
    ),
    "trigger": (
        ["CREATE TRIGGER mine BEFORE UPDATE ON orders FOR EACH ROW SET NEW.total = 0"],
        IN_MYSQL.format("triggers", "trigger", "event_object_table = 'orders'"),
        1,
    ),
    "foreign key": (
        [MY_TABLE.format(""), "INSERT INTO mine VALUES (1)"],
        IN_MYSQL.format("referential_constraints", "constraint", "referenced_table_name = 'orders'"),
        2,
    ),
    "check": (
        ["ALTER TABLE orders ADD CONSTRAINT mine CHECK (total > 0)"],
        IN_MYSQL.format("table_constraints", "table", "constraint_name = 'mine'"),
        1,
    ),
    "default": (
        ["ALTER TABLE orders ALTER total SET DEFAULT 7"],
        IN_MYSQL.format("columns", "table", "column_default = '7'"),
        1,
    ),
    "formula": (["ALTER TABLE orders ADD twice INT AS (2 * total)"], "SELECT MAX(twice) FROM orders", 10),
    "grant": (
        ["CREATE USER IF NOT EXISTS ana", "GRANT SELECT (total) ON orders TO ana"],
        "SELECT COUNT(*) FROM mysql.columns_priv WHERE db = DATABASE() AND table_name = 'orders'",
        1,
    ),
}
ANA = "DO $$ BEGIN CREATE ROLE ana; EXCEPTION WHEN duplicate_object THEN END $$"
POLICY = [
    ANA,
    "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ana",
    "GRANT SELECT ON orders TO ana",
    "ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
    "CREATE POLICY only_a ON orders USING (tenant = 'a')",
]
AUDIT = [
    "CREATE TABLE audit (n INT)",
    "CREATE FUNCTION note() RETURNS TRIGGER LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (1); RETURN NULL; END'",
]
OBJECTS = {
    "postgres": {
        "view": VIEW,
        "view of all columns": STAR_VIEW,
        "grouping view": (
            ["CREATE MATERIALIZED VIEW mine AS SELECT _id, total FROM orders GROUP BY _id"],
            "SELECT COUNT(*) FROM mine",
            2,
        ),
        "policy": (POLICY, "SET ROLE ana; SELECT COUNT(*) FROM orders", 1),
        "forced policy": (POLICY, "SELECT relforcerowsecurity FROM pg_class WHERE relname = 'orders'", True),
        "column grant": (
            [ANA, "GRANT SELECT (total) ON orders TO ana"],
            "SET ROLE ana; SELECT MAX(total) FROM orders",
            5,
        ),
        "index": (["CREATE INDEX ON orders (total)"], "SELECT COUNT(*) FROM pg_indexes WHERE indexname ~ 'total'", 1),
        "trigger, which only the user's own rows fire": (
            [*AUDIT, "CREATE TRIGGER mine AFTER INSERT OR UPDATE OR TRUNCATE ON orders EXECUTE FUNCTION note()"],
            "UPDATE orders SET total = 5; SELECT COUNT(*) FROM audit",
            1,
        ),
        "foreign key": (
            [MY_TABLE.format(""), "INSERT INTO mine VALUES (1)"],
            "SELECT convalidated FROM pg_constraint WHERE conname = 'my_key'",
            True,
        ),
        "check": (
            ["ALTER TABLE orders ADD CONSTRAINT mine CHECK (total > 0), ALTER total SET NOT NULL"],
            "SELECT attnotnull FROM pg_constraint, pg_attribute WHERE conname = 'mine' AND attname = 'total'",
            True,
        ),
        "formula": (
            ["ALTER TABLE orders ADD twice INT GENERATED ALWAYS AS (2 * total) STORED"],
            "SELECT MAX(twice) FROM orders",
            10,
        ),
    },
    "duckdb": {
        "view": VIEW,
        "view of all columns": STAR_VIEW,
        "index": (
            ["CREATE UNIQUE INDEX mine ON orders (tenant, total)", "COMMENT ON INDEX mine IS 'it''s'"],
            "SELECT comment FROM duckdb_indexes() WHERE is_unique",
            "it's",
        ),
        "default": (
            ["ALTER TABLE orders ALTER total SET DEFAULT 7"],
            "SELECT MAX(column_default) FROM duckdb_columns() WHERE table_name = 'orders'",
            "7",
        ),
        "not null": (
            ["ALTER TABLE orders ALTER total SET NOT NULL"],
            "SELECT is_nullable FROM duckdb_columns() WHERE column_name = 'total'",
            False,
        ),
        "primary key": (
            ["ALTER TABLE orders ADD PRIMARY KEY (_id)"],
            "SELECT COUNT(*) FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY'",
            1,
        ),
    },
    "clickhouse": {
        "view": VIEW,
        "view of all columns": STAR_VIEW,
        "materialized view": (
            ["CREATE MATERIALIZED VIEW mine ENGINE = Log AS SELECT total FROM orders"],
            "SELECT length(dependencies_table) FROM system.tables WHERE name = 'orders'",
            1,
        ),
        "dictionary": (
            [
                """CREATE DICTIONARY mine (_id Int32, total Int32) PRIMARY KEY _id
                SOURCE(CLICKHOUSE(TABLE 'orders')) LAYOUT(COMPLEX_KEY_HASHED()) LIFETIME(0)"""
            ],
            "SELECT dictGet('mine', 'total', tuple(toInt32(1)))",
            5,
        ),
        "index": (
            ["ALTER TABLE orders ADD INDEX mine total TYPE minmax"],
            "SELECT COUNT(*) FROM system.data_skipping_indices WHERE table = 'orders'",
            1,
        ),
        "projection": (
            ["ALTER TABLE orders ADD PROJECTION mine (SELECT tenant, sum(total) GROUP BY tenant)"],
            "SELECT COUNT(*) FROM system.projections WHERE table = 'orders'",
            1,
        ),
        "formula": (
            ["ALTER TABLE orders ADD COLUMN twice Nullable(Int64) MATERIALIZED 2 * total"],
            "SELECT MAX(twice) FROM orders",
            10,
        ),
    },
    **dict.fromkeys(MYSQL, MYSQL_OBJECTS),
}
KINDS = [(target, kind) for target, kinds in OBJECTS.items() for kind in kinds]


@pytest.mark.parametrize(("target", "kind"), KINDS)
def test_an_object_survives_a_new_column(first, version, database, target, kind):
    statements, query, expected = OBJECTS[target][kind]
    database.query(*statements)
    replace(version("wider"), database)
    assert database.query(*query.split("; "))[-1] == [(expected,)]


@pytest.mark.parametrize(("target", "kind"), [pair for pair in KINDS if pair[1] in ("view", "index", "formula")])
def test_an_object_on_a_column_that_goes_stops_the_load(first, version, database, target, kind):
    statements, query, expected = OBJECTS[target][kind]
    database.query(*statements)
    assert_stops(version("narrower"), first, database, "total")
    assert database.rows(query) == [(expected,)]


REFUSED = [
    *((target, [MY_TABLE.format(" ON DELETE CASCADE")], "my_key") for target in ("postgres", *MYSQL)),
    ("postgres", [*AUDIT, "CREATE TRIGGER mine AFTER DELETE ON orders EXECUTE FUNCTION note()"], "trigger mine"),
    ("postgres", ["CREATE TABLE mine () INHERITS (orders)"], "mine"),
    *(
        (target, [f"CREATE TRIGGER mine AFTER {event} ON orders FOR EACH ROW SET @seen = 1"], "trigger mine")
        for target in MYSQL
        for event in ("DELETE", "INSERT")
    ),
    ("duckdb", ["ALTER TABLE orders ADD PRIMARY KEY (tenant)"], "primary key of orders"),
    ("duckdb", ["ALTER TABLE orders ADD PRIMARY KEY (_id)", MY_TABLE.format("")], "mine"),
    *((target, ["ALTER TABLE orders ADD COLUMN mine INT"], "orders.mine") for target in OBJECTS),
]


@pytest.mark.parametrize(("target", "statements", "name"), REFUSED)
def test_what_cannot_be_kept_stops_the_load_by_name(first, version, database, target, statements, name):
    database.query(*statements)
    assert_stops(version("wider"), first, database, name)


@pytest.mark.parametrize("target", ["postgres", *MYSQL])
def test_rows_that_would_break_the_users_foreign_key_stop_the_load(first, version, database, target):
    database.query(MY_TABLE.format(""), "INSERT INTO mine VALUES (1)")
    assert_stops(version("wider", ids=(2, 3)), first, database, "my_key")
    assert database.rows("SELECT id FROM mine") == [(1,)]


@pytest.mark.parametrize("target", MYSQL)
def test_a_table_with_a_trigger_changes_in_place(first, version, database, target):
    database.query("CREATE TRIGGER mine BEFORE UPDATE ON orders FOR EACH ROW SET NEW.tenant = ''")
    for name in ("retyped", "narrower", "another child", "childless"):
        replace(version(name), database)
    assert database.tables() == {"orders"} and len(database.rows("SHOW TRIGGERS")) == 1


def test_columns_and_tables_come_and_go_and_the_users_own_stay(first, version, database, target, tmp_path):
    engine = " ENGINE = Log" if target == "clickhouse" else ""
    database.query(f"CREATE TABLE orders_mine (orders_id INT){engine}", "INSERT INTO orders_mine VALUES (1)")
    (tmp_path / "strict.toml").write_text("[collections.'shop.orders'.fields]\ntotal = { not_null = true }\n")
    outputs = [version(name) for name in VERSIONS]
    outputs += [version("first", "--mapping", tmp_path / "strict.toml"), first, version("wider", ids="xy")]
    for output in outputs:
        replace(output, database)
        assert database.tables() == {"orders_mine", *(table["name"] for table in output.tables)}
        assert len(database.rows("SELECT * FROM orders")[0]) == len(output.table("orders")["columns"])
        if output is first:
            database.query("INSERT INTO orders (_id) VALUES (9)")
            assert database.rows("SELECT total FROM orders WHERE _id = 9") == [(None,)]
    assert database.rows("SELECT * FROM orders_mine") == [(1,)]


def test_a_view_keeps_a_leftover_table(first, version, database):
    database.query("CREATE VIEW mine AS SELECT sku FROM orders_items")
    assert_stops(version("childless"), first, database, "view mine needs orders_items")


def test_another_key_needs_a_table_without_the_users_objects(first, version, database, target, tmp_path):
    database.query(*OBJECTS[target]["index"][0])
    (tmp_path / "key.toml").write_text("[collections.'shop.orders']\nprimary_key = ['tenant']\n")
    later = version("first", "--mapping", tmp_path / "key.toml")
    assert_stops(later, first, database, "index", "must be made anew")


def test_the_users_table_with_a_new_childs_name_stops_the_load(first, version, database, target):
    engine = " ENGINE = Log" if target == "clickhouse" else ""
    database.query(f"CREATE TABLE orders_notes (orders_id INT){engine}", "INSERT INTO orders_notes VALUES (1)")
    assert_stops(version("another child"), first, database, "orders_notes has rows that unbson did not load")


def test_another_collections_tables_and_keys_stay(convert, database, target, tmp_path):
    customers = [{"_id": documents.ObjectId(bytes([n] * 12)), "tags": [{"a": n}]} for n in range(3)]
    source = documents.write(tmp_path / "in", customers=customers, orders=[{"_id": 1, "customerId": customers[0]["_id"]}])
    whole = convert(source, target)
    whole.load(database, "--foreign-keys")
    for output in convert(source, target, "--include", "*.customers"), whole:
        replace(output, database)
        whole.assert_loaded(database)
        if target in ("postgres", *MYSQL):
            with pytest.raises(Exception, match="foreign key"):
                database.query("UPDATE orders SET customer_id = 'none'")


@pytest.mark.parametrize("target", ["postgres"])
def test_a_new_child_shows_no_more_than_its_parent(first, version, database, target):
    later = version("another child")
    database.query(ANA, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ana")
    assert_stops(later, first, database, "orders_notes is new, and ana could read it")
    database.query(*POLICY)
    assert_stops(later, first, database, "orders_notes is new", "row security of orders")
    (create,) = (part for part in later.script("schema.sql").read_text().split(";") if '"orders_notes"' in part)
    database.query(create, "ALTER TABLE orders_notes ENABLE ROW LEVEL SECURITY")
    replace(later, database)
    assert database.query("SET ROLE ana", "SELECT COUNT(*) FROM orders_notes")[1] == [(0,)]


@pytest.mark.parametrize("target", ["clickhouse"])
def test_a_new_child_needs_a_row_policy_if_its_parent_has_one(first, version, database, target):
    database.query("INSERT INTO mock.row_policies VALUES ('only_a', 'test', 'orders')")
    assert_stops(version("another child"), first, database, "orders_notes is new", "row policy only_a")
    database.query("INSERT INTO mock.row_policies VALUES ('only_a', 'test', 'orders_notes')")
    replace(version("another child"), database)


@pytest.mark.parametrize("target", MYSQL)
def test_the_users_foreign_key_may_rest_on_an_index_of_unbsons(convert, database, target, tmp_path):
    owner = documents.ObjectId(bytes(12))
    output = convert(documents.write(tmp_path / "in", orders=[{"_id": 1, "owner": owner}]), target)
    output.load(database)
    database.query(
        "CREATE TABLE mine (id CHAR(24) CHARACTER SET ascii COLLATE ascii_bin PRIMARY KEY)",
        f"INSERT INTO mine VALUES ('{owner}')",
        "ALTER TABLE orders ADD FOREIGN KEY (owner) REFERENCES mine (id)",
    )
    replace(output, database)
    with pytest.raises(Exception, match="foreign key"):
        database.query("DELETE FROM mine")


@pytest.mark.parametrize("target", ["postgres"])
def test_a_trees_view_keeps_its_grants_options_and_readers(convert, database, target, tmp_path):
    nodes = [{"_id": name, "parent": parent} for name, parent in [("a", None), ("b", "a")]]
    output = convert(documents.write(tmp_path / "in", nodes=nodes), target)
    output.load(database)
    database.query(ANA, "GRANT SELECT ON nodes_tree TO ana", "ALTER VIEW nodes_tree SET (security_barrier)")
    database.query("CREATE VIEW mine AS SELECT * FROM nodes_tree")
    replace(output, database)
    assert database.query("SET ROLE ana", "SELECT COUNT(*) FROM nodes_tree")[1] == [(3,)]
    assert database.rows("SELECT reloptions FROM pg_class WHERE relname = 'nodes_tree'") == [(["security_barrier=true"],)]


def test_tables_of_the_first_release_are_replaced(convert, database, target, tmp_path):
    """The fixture is that release's output for its folder `in`, and marks no table."""
    with tarfile.open(ROOT / "testdata/loads-0.1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    released = Output(tmp_path / "out", target)
    released.load(database, "--foreign-keys")
    database.query("CREATE VIEW mine AS SELECT _id, total, placed FROM orders")
    assert_stops(convert(tmp_path / "in", target, "--nested", "json"), released, database, "orders_items has the name")

    counts = {
        "postgres": "SELECT (SELECT COUNT(*) FROM pg_indexes WHERE schemaname = 'public'), COUNT(*) "
        "FROM pg_constraint WHERE contype = 'f'",
        **dict.fromkeys(MYSQL, IN_MYSQL.format("statistics", "table", "table_name <> 'unbson_loaded'")),
    }.get(target, "SELECT COUNT(*) FROM mine")
    before = database.rows(counts)
    for _ in range(2):
        replace(convert(tmp_path / "in", target), database, "--foreign-keys")
        assert database.rows(counts) == before
    assert len(database.rows("SELECT * FROM mine")) == 3
    database.query("DROP VIEW mine")
    replace(convert(tmp_path / "in", target, "--nested", "json"), database)
    assert "orders_items" not in database.tables()
