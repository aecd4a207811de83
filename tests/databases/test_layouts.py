"""Every layout loads, and a query reaches a nested value with the database's own operators."""

import documents
import pytest

JSON_QUERIES = {
    "duckdb": "SELECT address->>'city', items->1->>'sku', tags->>0 FROM people",
    "postgres": "SELECT address->>'city', items->1->>'sku', tags->>0 FROM people",
    "mysql": "SELECT address->>'$.city', items->>'$[1].sku', tags->>'$[0]' FROM people",
    "mariadb": "SELECT JSON_VALUE(address, '$.city'), JSON_VALUE(items, '$[1].sku'), JSON_VALUE(tags, '$[0]') FROM people",
    "clickhouse": "SELECT JSONExtractString(address, 'city'), JSONExtractString(items, 2, 'sku'), "
    "JSONExtractString(tags, 1) FROM people",
}
NATIVE_QUERIES = {
    **JSON_QUERIES,
    "duckdb": "SELECT address.city, items[2].sku, tags[1] FROM people",
    "postgres": "SELECT address->>'city', items->1->>'sku', tags[1] FROM people",
    "clickhouse": "SELECT address.city, items[2].sku, tags[1] FROM people",
}
CHILDREN = (
    "JOIN people_items i ON i.people_id = p._id JOIN people_tags t ON t.people_id = p._id "
    "WHERE i.position = 1 AND t.position = 0"
)
TABLE_QUERIES = {
    "tables": f"SELECT a.city, i.sku, t.tags FROM people p JOIN people_address a ON a.people_id = p._id {CHILDREN}",
    "flatten": f"SELECT p.address_city, i.sku, t.tags FROM people p {CHILDREN}",
}


@pytest.mark.parametrize("layout", ["tables", "flatten", "json", "native"])
def test_a_query_reaches_a_nested_value(convert, database, target, layout, tmp_path):
    person = {"_id": 1, "address": {"city": "Oslo"}, "items": [{"sku": "pan"}, {"sku": "pot"}], "tags": ["a", "b"]}
    convert(documents.write(tmp_path / "in", people=[person]), target, "--nested", layout).load(database)
    query = TABLE_QUERIES.get(layout) or (JSON_QUERIES if layout == "json" else NATIVE_QUERIES)[target]
    (row,) = database.rows(query)
    assert [value.decode() if isinstance(value, bytes) else value for value in row] == ["Oslo", "pot", "a"]


@pytest.mark.parametrize(
    ("source", "layout"),
    [("shop", "flatten"), ("shop", "json"), ("shop", "native"), ("hard", "json"), ("hard", "native")],
)
def test_every_value_arrives(convert, database, target, layout, source, dump, hard):
    source = [hard, *documents.NESTED] if source == "hard" else [dump / "shop"]
    output = convert(source[0], target, "--nested", layout, *source[1:])
    output.load(database)
    output.assert_loaded(database)


@pytest.mark.parametrize("target", ["mysql"])
def test_mysql_gets_its_json_type_only_for_doubles_that_it_parses_exactly(convert, database, target, tmp_path):
    short = [round(value * 10**power, 7) for value in documents.DOUBLES[12:212] for power in range(-9, 6)]
    source = documents.write(tmp_path / "in", t=[{"_id": 1, "short": short, "long": [2083.0322947900847]}])
    output = convert(source, target, "--nested", "json")
    assert [column["sql_type"] for column in output.table("t")["columns"]] == ["INT", "JSON", "LONGTEXT"]
    output.load(database)
    output.assert_loaded(database)


MAPPING = """
[collections.orders.fields]
note = { length = 40, not_null = true }
quantity = { sql_type = { %s = "%s" } }
"""


def test_a_mappings_sql_type_length_and_not_null_reach_the_database(convert, orders, database, target, tmp_path):
    (tmp_path / "mapping.toml").write_text(MAPPING % (target, "DECIMAL(9,1)"))
    output = convert(orders(), target, "--mapping", tmp_path / "mapping.toml")
    output.load(database)
    assert str(database.rows("SELECT quantity FROM orders")[0][0]) == "4321.0"
    note = next(line for line in output.script("schema.sql").read_text().splitlines() if "note" in line)
    assert note.endswith(" String," if target == "clickhouse" else " VARCHAR(40) NOT NULL,")


CLAUSES = {
    "postgres": ("WITH (fillfactor = 70)", "SELECT reloptions::TEXT FROM pg_class WHERE relname = '{}'", "fillfactor=70"),
    "clickhouse": ("PARTITION BY tuple() ORDER BY tuple()", "SHOW CREATE TABLE {}", "ORDER BY tuple()"),
    **dict.fromkeys(["mysql", "mariadb"], ("PARTITION BY KEY () PARTITIONS 2", "SHOW CREATE TABLE {}", "PARTITIONS 2")),
}


@pytest.mark.parametrize("target", CLAUSES)
def test_a_mappings_clause_reaches_its_table(convert, orders, database, target, tmp_path):
    clause, query, shown = CLAUSES[target]
    source = orders()
    convert(source, target).load(database)
    setting = f"sql_clause = {{ {target} = '{clause}' }}"
    for table, text in ("orders", setting), ("orders_items", f"fields.items = {{ {setting} }}"):
        (tmp_path / "mapping.toml").write_text(f"[collections.orders]\n{text}\n")
        saved = convert(source, target, "--mapping", tmp_path / "mapping.toml").folder / "mapping.toml"
        output = convert(source, target, "--mapping", saved)
        for _ in range(2):
            output.load(database, "--replace")
        output.assert_loaded(database)
        assert {name for name in database.tables() if shown in str(database.rows(query.format(name)))} == {table}


def test_inferred_not_null_is_declared_and_gives_way_to_later_data(convert, database, target, tmp_path):
    rows = [{"_id": n, "full": n, "rare": n or None, "odd": float("nan"), "in": {"a": n}, "xs": [{"b": n}]} for n in (0, 1)]
    output = convert(documents.write(tmp_path / "1", t=rows), target, "--infer-not-null")
    columns = [column for table in output.tables[:2] for column in table["columns"][len(table["key"]) :]]
    assert {column["name"] for column in columns if column.get("not_null")} == {"full", "in_a", "b"}
    output.load(database)
    later = convert(documents.write(tmp_path / "2", t=[*rows, {"_id": 2}]), target, "--infer-not-null")
    for loaded in later, output:
        loaded.load(database, "--replace")
        loaded.assert_loaded(database)
    if target != "clickhouse":
        with pytest.raises(Exception, match=r"(?i)null"):
            database.query(f"INSERT INTO t (_id, {database.quote('full')}, in_a) VALUES (9, NULL, 9)")
