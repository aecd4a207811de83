"""Loaded databases answer the queries of docs/relationships.md, and take every index and foreign key."""

import random
import re
import uuid
from datetime import datetime

import documents
import pytest
import sqlfluff.core
from bson import Binary, Int64, ObjectId, json_util
from output import ROOT
from servers import DATABASES
from test_warehouses import add_table, bigquery_language
from zetasql import types
from zetasql.api import Analyzer, CatalogBuilder

ENFORCING = ["postgres", "mysql", "mariadb"]
# A child, its parent: two trees, of which one is four levels deep.
PARENTS = {"a": None, "b": "a", "c": "a", "d": "b", "e": "d", "x": None, "y": "x"}
# Children that have several parents, in a cycle.
KNOT = [{"_id": name, "children": list(below)} for name, below in {"a": "bc", "b": "c", "c": "b"}.items()]


def recipe(title, **replacements):
    """The query that follows this comment in the docs."""
    query = re.search(rf"(?s)-- {re.escape(title)}\n(.*?);", (ROOT / "docs/relationships.md").read_text())[1]
    for old, new in replacements.items():
        query = query.replace(old, new)
    return query


def answer(database, query):
    return [tuple(v.decode() if isinstance(v, bytes) else v for v in row) for row in database.rows(query)]


def oid(name):
    return ObjectId(name.encode().ljust(12, b"_"))


def lineage(name):
    return [*lineage(PARENTS[name]), name] if name else []


def trees():
    """The same hierarchy in each shape, and in the usual variants of each."""
    number = {name: n for n, name in enumerate(PARENTS, 1)}
    unique = {name: uuid.UUID(int=n << 100 | 0xAB) for name, n in number.items()}
    mixed = {name: str(n) if name in "ax" else n for name, n in number.items()}
    large = {name: n * 10**15 for name, n in number.items()}
    shapes = {
        "by_parent": lambda n: {"_id": oid(n), "parentId": PARENTS[n] and oid(PARENTS[n])},
        "by_parent_text": lambda n: {
            "_id": Binary.from_uuid(unique[n]),
            "parent": PARENTS[n] and str(unique[PARENTS[n]]),
        },
        "by_children": lambda n: {"_id": number[n], "children": [number[c] for c in PARENTS if PARENTS[c] == n]},
        "by_ancestors": lambda n: {"_id": n, "ancestors": lineage(n)[:-1]},
        "by_nearest": lambda n: {"_id": oid(n), "ancestors": [{"_id": oid(a)} for a in lineage(PARENTS[n])[::-1]]},
        "by_path": lambda n: {"_id": n, "path": PARENTS[n] and f",{','.join(lineage(n)[:-1])},"},
        "by_own_path": lambda n: {"_id": number[n], "path": "/".join(str(number[a]) for a in lineage(n))},
        "mixed_parent": lambda n: {"_id": number[n], "parent": mixed.get(PARENTS[n])},
        "mixed_children": lambda n: {
            "_id": mixed[n],
            "children": [mixed[c] for c in PARENTS if PARENTS[c] == n] + [""],
        },
        "mixed_ancestors": lambda n: {"_id": mixed[n], "ancestors": [mixed[a] for a in lineage(n)[:-1]]},
        "double_path": lambda n: {"_id": float(number[n]), "path": "/".join(str(number[a]) for a in lineage(n))},
        "double_parent": lambda n: {"_id": str(large[n]), "parent": PARENTS[n] and float(large[PARENTS[n]])},
        "fraction_parent": lambda n: {"_id": number[n] / 2, "parent": PARENTS[n] and number[PARENTS[n]] / 2},
    }
    return {table: [{**shape(name), "name": name} for name in PARENTS] for table, shape in shapes.items()}


def test_the_recipes_answer(convert, database, target, tmp_path):
    people = [{"_id": oid(name), "name": name} for name in ("Ada", "Bo", "Cy")]
    courses = [{"_id": n, "title": title} for n, title in enumerate(["Logic", "Optics", "Verse"])]
    source = documents.write(
        tmp_path / "in",
        customers=[{**person, "_id": oid("c" + person["name"])} for person in people],
        orders=[
            {
                "_id": day,
                "customerId": oid("cAda" if day % 2 else "cBo"),
                "placedAt": datetime(2024, 1, day * 7 % 10 + 1),
            }
            for day in range(1, 10)
        ],
        authors=people,
        books=[
            {"_id": 1, "title": "Rivers", "authors": [people[2], people[0], people[1]]},
            {"_id": 2, "title": "Clouds", "authors": [people[0]]},
            {"_id": 3, "title": "Stones", "authors": [people[1]]},
        ],
        students=[{"_id": "s1", "name": "Ada"}, {"_id": "s2", "name": "Bo"}],
        courses=courses,
        enrollments=[
            {"_id": oid(f"{student}{course}"), "studentId": student, "courseId": course, "progress": progress}
            for student, course, progress in [("s1", 2, 40), ("s1", 0, 100), ("s2", 1, 5)]
        ],
    )
    output = convert(source, target)
    assert {(r["from"]["table"], r["to"]["table"], r["cardinality"]) for r in output.plan["references"]} == {
        ("orders", "customers", "many-to-one"),
        ("books_authors", "authors", "many-to-many"),
        ("enrollments", "students", "many-to-one"),
        ("enrollments", "courses", "one-to-one"),
    }
    output.load(database, "--foreign-keys")
    assert [row[0] for row in answer(database, recipe("A customer's latest orders"))] == [7, 1, 5]
    assert answer(database, recipe("The books of an author")) == [("Clouds",), ("Rivers",)]
    assert answer(database, recipe("A book's authors, in their stored order")) == [("Cy",), ("Ada",), ("Bo",)]
    assert answer(database, recipe("The courses of a student, with progress")) == [("Logic", 100), ("Verse", 40)]


@pytest.mark.parametrize("target", [*DATABASES, "snowflake", "redshift"])
def test_every_shape_of_tree_answers_alike(convert, database, target, tmp_path):
    options = ["--format", "csv"] if target == "redshift" else []
    output = convert(documents.write(tmp_path / "in", **trees()), target, *options)
    output.load(database, "--foreign-keys")
    for table in trees():

        def about(node, title, table=table):
            return answer(database, recipe(title, categories=table, pans=node))

        assert about("a", "A node's children") == [("b",), ("c",)], table
        assert about("a", "All its descendants") == [("b", 1), ("c", 1), ("d", 2), ("e", 3)], table
        assert about("e", "Its breadcrumb") == [("a",), ("b",), ("d",), ("e",)], table


def test_a_cycle_ends(convert, database, target, tmp_path):
    ring = [{"_id": name, "parent": parent} for name, parent in ["ab", "bc", "ca", "dd"]]
    convert(documents.write(tmp_path / "in", ring=ring, knot=KNOT), target).load(database)

    def pairs(view):
        rows = answer(database, f"SELECT ancestor, descendant, depth FROM {view} ORDER BY 1, 2")
        return " ".join("".join(map(str, row)) for row in rows)

    assert pairs("ring_tree") == "aa0 ab2 ac1 ba1 bb0 bc2 ca2 cb1 cc0 dd0"
    assert pairs("knot_tree") == "aa0 ab1 ac1 bb0 bc1 cb1 cc0"


@pytest.mark.parametrize(
    ("target", "dialect"), [("sqlserver", "tsql"), *((name, name) for name in ("bigquery", "redshift", "snowflake"))]
)
def test_sqlfluff_parses_the_views_and_keys(convert, target, dialect, tmp_path):
    shapes = {
        name: rows
        for name, rows in trees().items()
        if name in ("by_parent_text", "by_path", "double_parent", "mixed_parent")
    }
    output = convert(documents.write(tmp_path / "in", knot=KNOT, **shapes), target)
    linter = sqlfluff.core.Linter(sqlfluff.core.FluffConfig(overrides={"dialect": dialect, "templater": "raw"}))
    sql = "".join(output.script(name).read_text() for name in ("constraints.sql", "views.sql", "foreign_keys.sql"))
    assert sql.count(" VIEW ") == 5
    assert [violation.desc() for violation in linter.parse_string(sql).violations] == []


def test_zetasql_resolves_bigquerys_views(convert, tmp_path):
    documents.write(tmp_path / "in/one", **trees())
    documents.write(tmp_path / "in/two", knot=KNOT)
    output = convert(tmp_path / "in", "bigquery")
    language = bigquery_language()
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = CatalogBuilder("root").with_builtin_functions(functions).build()
    for table in output.tables:
        kinds = [(column["name"], column["sql_type"].replace("FLOAT64", "DOUBLE")) for column in table["columns"]]
        columns = [(name, types.TypeKind["TYPE_" + kind]) for name, kind in kinds]
        add_table(catalog, (table["schema"], table["name"]), columns)
    analyzer = Analyzer(types.AnalyzerOptions(language_options=language), catalog)
    views = [analyzer.analyze_statement(sql) for sql in output.script("views.sql").read_text().split(";\n")[:-1]]
    # No double is a primary key there.
    assert [tree["collection"] for tree in output.plan["skipped_trees"]] == ["double_path", "fraction_parent"]
    assert [len(view.output_column_list) for view in views] == [3] * (len(trees()) - 1)


def assert_keys_hold(output, database):
    """Each foreign key that the manifest promises exists, and each orphan count is what the database finds."""
    listed = "SELECT COUNT(*) FROM information_schema.referential_constraints WHERE constraint_schema = "
    [(declared,)] = database.rows(listed + ("current_schema()" if database.target == "postgres" else "DATABASE()"))
    references = [r for r in output.plan["references"] if r["kind"] != "dbref"]
    promised = sum("no_foreign_key" not in r for r in output.plan["references"])
    assert declared == promised + sum(table["parent"] is not None for table in output.tables)
    for reference in references:
        (table, column), (parent, key) = (
            (end["table"], *end["columns"]) for end in (reference["from"], reference["to"])
        )
        column, key = (f"CONCAT({database.quote(name)}, '')" for name in (column, key))
        keys = {value for (value,) in database.rows(f"SELECT {key} FROM {database.quote(parent)}")}
        values = [value for (value,) in database.rows(f"SELECT {column} FROM {database.quote(table)}") if value]
        assert (len(values), sum(value not in keys for value in values)) == (reference["values"], reference["orphans"])


@pytest.mark.parametrize("target", ENFORCING)
def test_the_shop_takes_its_foreign_keys_and_is_replaced(convert, dump, database, target):
    output = convert(dump / "shop", target)
    output.load(database, "--foreign-keys")
    output.load(database, "--foreign-keys", "--replace")
    assert_keys_hold(output, database)
    assert answer(database, "SELECT depth FROM folders_tree WHERE ancestor = 'docs' AND descendant = 'kitchen'") == [
        (2,)
    ]


def test_several_databases_take_their_foreign_keys_and_are_replaced(convert, dump, database, target):
    chosen = [f"--include={name}" for name in ("shop.notes", "shop.menus", "shop.products", "warehouse.*")]
    output = convert(dump, target, *chosen)
    output.load(database, "--foreign-keys")
    output.load(database, "--foreign-keys", "--replace")
    assert database.rows(f"SELECT MAX(depth) FROM {database.quote('shop', 'menus_tree')}") == [(3,)]


@pytest.mark.parametrize("target", ENFORCING)
def test_references_between_different_types_load(convert, database, target, tmp_path):
    unique = uuid.UUID(int=2**100 + 0xAB)
    keys = {
        "hexes": (str(oid("h")), oid("h")),
        "oids": (oid("o"), str(oid("o"))),
        "uuids": (Binary.from_uuid(unique), str(unique)),
        "longs": (Int64(7), 7),
        "shorts": (8, Int64(8)),
        "digits": (9, "9"),
        "texts": ("k" * 600, "k" * 600),
    }
    collections = {name: [{"_id": key}] for name, (key, _) in keys.items()}
    uses = {"_id": "use", **{f"{name}Id": value for name, (_, value) in keys.items()}}
    details = [{"_id": str(oid("o")), "tags": ["a"]}]
    output = convert(documents.write(tmp_path / "in", uses=[uses], oid_details=details, **collections), target)
    declined = {r["from"]["columns"][0] for r in output.plan["references"] if "no_foreign_key" in r}
    assert len(output.plan["references"]) == 8
    assert declined == {"digits_id", "uuids_id" if target == "postgres" else "_id"}
    output.load(database, "--foreign-keys")
    assert_keys_hold(output, database)


def test_no_index_fails_a_load(convert, database, target, tmp_path):
    noise = random.Random(5)
    long_name = "n" * 70
    rows = [
        {
            "_id": n,
            "twice": 1,
            "cased": "aA"[n],
            "padded": "a" + " " * n,
            "zero": [0.0, -0.0][n],
            "nul": "a" + "\0\ufffd"[n],
            "late": "x" * 900 + str(n),
            "huge": noise.randbytes(20_000).hex(),
            "blob": noise.randbytes(3000),
            "geo": {"type": "Point", "coordinates": [1, 2]},
            "tags": ["same", "same"],
            long_name + "1": n,
            long_name + "2": n,
            **{f"text{c}": noise.randbytes(300).hex() for c in range(20)},
        }
        for n in range(2)
    ]
    fields = ["twice", "cased", "padded", "zero", "nul", "late", "huge", "blob", "geo", "tags", "missing"]
    keys = {
        "single": [[field] for field in fields],
        "compound": [
            [long_name + "1"],
            [long_name + "2"],
            ["twice", "cased"],
            ["twice", "cased"],
            ["twice", "tags"],
            *([f"text{c}" for c in range(count)] for count in (2, 5, 16, 20)),
        ],
    }
    source = documents.write(tmp_path / "in", single=rows, compound=rows, single_twice_idx=[{"_id": 1}])
    for name, lists in keys.items():
        indexes = [{"name": f"i{n}", "key": dict.fromkeys(key, -1), "unique": True} for n, key in enumerate(lists)]
        (source / f"{name}.metadata.json").write_text(json_util.dumps({"indexes": indexes}))
    # Each reference to one of these unique fields would get an index of its own.
    output = convert(source, target, "--no-references")
    output.load(database, *(["--keys"] if target == "duckdb" else []))
    assert len(output.plan["indexes"] + output.plan["skipped_indexes"]) == sum(map(len, keys.values()))
    counts = {
        "duckdb": "SELECT COUNT(*) FROM duckdb_indexes()",
        "postgres": "SELECT COUNT(*) FROM pg_indexes WHERE schemaname = 'public' AND indexname NOT LIKE '%pkey'",
        "clickhouse": "SELECT COUNT(*) FROM system.data_skipping_indices",
    }
    in_mysql = (
        "SELECT COUNT(DISTINCT table_name, index_name) FROM information_schema.statistics "
        "WHERE table_schema = DATABASE() AND index_name <> 'PRIMARY'"
    )
    assert database.rows(counts.get(target, in_mysql)) == [(len(output.plan["indexes"]),)]


# A filter, a row that it covers, and one that it does not.
FILTERS = [
    ({"deleted": False}, {"deleted": False}, {"deleted": True}),
    ({"gone": None}, {"gone": None}, {"gone": 1}),
    ({"plan": {"$exists": True}}, {"plan": 1}, {}),
    ({"state": {"$in": ["it's", "new"]}}, {"state": "it's"}, {"state": "old"}),
    ({"name": {"$gt": ""}}, {"name": "a"}, {"name": ""}),
    ({"$and": [{"age": {"$gte": 18, "$lt": 65}}, {"score": {"$gt": 1.5}}]}, {"age": 18, "score": 2.5}, {"age": 65}),
]


def test_a_partial_unique_index_stays_unique_where_the_target_can_say_so(convert, database, target, tmp_path):
    collections, filters = {}, {}
    for number, (wanted, covered, other) in enumerate(FILTERS):
        for name, rows in (f"holds{number}", [covered, other, other]), (f"broken{number}", [covered, covered, other]):
            collections[name] = [{"_id": n, "email": "same", **row} for n, row in enumerate(rows)]
            filters[name] = wanted
    source = documents.write(tmp_path / "in", **collections)
    for name, wanted in filters.items():
        index = {"name": "i", "key": {"email": 1}, "unique": True, "partialFilterExpression": wanted}
        text = json_util.dumps({"indexes": [index]}, json_options=json_util.CANONICAL_JSON_OPTIONS)
        (source / f"{name}.metadata.json").write_text(text)
    output = convert(source, target)
    output.load(database, *(["--keys"] if target == "duckdb" else []))
    unique = {index["table"] for index in output.plan["indexes"] if index["unique"]}
    assert unique == {name for name in filters if name.startswith("holds") and target == "postgres"}
    for name in unique:
        columns = ", ".join(column["name"] for column in output.table(name)["columns"][1:])
        database.query(f"INSERT INTO {name} SELECT 8, {columns} FROM {name} WHERE _id = 1")
        with pytest.raises(Exception, match="duplicate"):
            database.query(f"INSERT INTO {name} SELECT 9, {columns} FROM {name} WHERE _id = 0")
