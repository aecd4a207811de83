"""The four targets that do not run here: their SQL in emulators, an analyser and a parser."""

import re

import documents
import pytest
import sqlfluff.core
from clients import bq
from zetasql import types
from zetasql.api import Analyzer, CatalogBuilder, TableBuilder


@pytest.fixture
def inputs(dump, hard, hostile):
    """Each input with its options: between them, every type, layout, kind of key and awkward name."""
    return {
        "shop": [dump / "shop", "--include", "*.all_types", "--include", "*.orders", "--include", "*.products"],
        "hard": [hard, "--exclude", "*.wide_*"],
        "native": [hard, "--nested", "native", *documents.NESTED],
        "hostile": [hostile, "--case", "preserve", "--nested", "json"],
    }


@pytest.fixture(params=["shop", "hard", "native", "hostile"])
def sample(request, inputs, convert):
    source, *options = inputs[request.param]
    return lambda target, *more: convert(source, target, *options, *more)


@pytest.mark.parametrize("target", ["snowflake", "bigquery"])
def test_the_shop_loads_in_an_emulator(convert, dump, database, target):
    collections = (f"--include=*.{name}" for name in ("orders", "suppliers", "fs.chunks", "notes", "returns"))
    output = convert(dump / "shop", target, *collections)
    output.load(database)
    output.assert_loaded(database)


@pytest.mark.parametrize(
    ("target", "query"),
    [
        ("snowflake", "SELECT items[1]:sku::VARCHAR FROM orders"),
        ("bigquery", "SELECT JSON_VALUE(items, '$[1].sku') FROM `orders`"),
    ],
)
def test_a_query_reaches_into_json_in_an_emulator(convert, orders, database, target, query):
    convert(orders(), target, "--nested", "json").load(database)
    assert database.rows(query) == [("pot",), ("pot",)]


@pytest.mark.parametrize("target", ["redshift"])
def test_redshifts_conversions_and_checks_pass_in_postgres(sample, database, target):
    output = sample(target, "--format", "csv", "--exclude", "*.long_keys")
    output.load(database)
    output.load(database, "--replace")
    assert not list((database.folder / "s3/bucket/in").iterdir())


@pytest.mark.parametrize("target", ["sqlserver", "bigquery", "snowflake", "redshift"])
def test_the_csv_spelling_reads_back_as_the_documents_texts(convert, hard, target):
    output = convert(hard, target, "--format", "csv", "--include", "*.texts")
    for row, text in zip(output.file_rows(output.table("texts")), [*documents.TEXTS, None], strict=True):
        same = row["value"] == text
        assert same or (target == "redshift" and ("\0" in text or len(text.encode()) > 65_534)), row["_id"]


def analyse(statement, tables):
    """Resolves a statement against these tables, each a path with its columns, and returns its tree."""
    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    language.supported_statement_kinds = []
    root = CatalogBuilder("root").with_builtin_functions(types.ZetaSQLBuiltinFunctionOptions(language_options=language))
    root = root.build()
    for path, columns in tables.items():
        catalog = root
        for name in path[:-1]:
            if not any(inner.name == name for inner in catalog.catalog):
                catalog.catalog.append(types.SimpleCatalog(name=name))
            catalog = next(inner for inner in catalog.catalog if inner.name == name)
        table = TableBuilder(path[-1])
        for name, ty in columns:
            table.add_column(name, ty)
        catalog.table.append(table.build())
    return Analyzer(types.AnalyzerOptions(language_options=language), root).analyze_statement(statement)


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_zetasql_resolves_every_name_and_type_of_bigquerys_load(sample, recorder, file_format):
    output = sample("bigquery", "--format", file_format)
    statements = []
    for call in recorder.calls(output):
        if "load" in call["command"] and file_format == "parquet":
            statements.append(bq.create_from_file(*call["command"][-2:]))
        statements += filter(str.strip, call["sql"].split(";\n"))
    statements += filter(str.strip, output.script("schema.sql").read_text().split(";\n"))

    listing = [("table_name", types.TypeKind.TYPE_STRING)]
    schemas = {tuple(filter(None, [table.get("schema")])) for table in output.tables}
    tables = {(*schema, "INFORMATION_SCHEMA", "TABLES"): listing for schema in schemas}
    for statement in statements:
        tree = analyse(statement, {path: columns for path, columns in tables.items() if path[-1] in statement})
        if isinstance(tree, types.ResolvedCreateTableStmt):
            tables[tuple(tree.name_path)] = [(column.name, column.type) for column in tree.column_definition_list]
        elif renamed := re.fullmatch(r"\s*ALTER TABLE .* RENAME TO `(.*)`", statement):
            tables[(*tree.name_path[:-1], renamed[1])] = tables.pop(tuple(tree.name_path))
    assert len(statements) > 6 * len(output.tables)


def as_the_server_sees(sql, target):
    """Without the client's own commands, and without the valid syntax that sqlfluff rejects."""
    if target == "sqlserver":
        return re.sub(r"(?m)^:.*\n", "", sql).replace("]]", "_")
    if target == "snowflake":
        return sql.replace("NULL_IF = ()", "NULL_IF = ('x')")
    sql = re.sub(r"(?m)^\\.*\n", "", sql.replace("\n\\gset\n", ";\n"))
    return sql.replace(":'manifest'", "'s3://bucket/t.manifest'").replace(":'role'", "'arn'").replace(':"', '"')


@pytest.mark.parametrize(
    ("target", "dialect", "options"),
    [
        ("sqlserver", "tsql", []),
        ("redshift", "redshift", []),
        ("redshift", "redshift", ["--format", "csv", "--compression", "gzip"]),
        ("snowflake", "snowflake", []),
        ("snowflake", "snowflake", ["--format", "csv", "--compression", "gzip"]),
    ],
)
@pytest.mark.parametrize("source", ["types", "hostile"])
def test_sqlfluff_parses_the_load(convert, hostile, recorder, target, dialect, options, source, tmp_path):
    every_type = {"_id": "a", **{name: values[0] for name, values in documents.VALUES.items()}, "inner": {"a": [1]}}
    if source == "types":
        output = convert(documents.write(tmp_path / "in", every_type=[every_type]), target, *options)
    else:
        output = convert(hostile, target, "--case", "preserve", "--nested", "json", "--include", "*.plain", *options)
    config = sqlfluff.core.FluffConfig(overrides={"dialect": dialect, "templater": "raw"})
    scripts = ["".join(call["sql"] for call in recorder.calls(output, *flags)) for flags in ([], ["--replace"])]
    for sql in set(scripts):
        parsed = sqlfluff.core.Linter(config).parse_string(as_the_server_sees(sql, target))
        assert [violation.desc() for violation in parsed.violations] == []
        assert "CREATE TABLE" in parsed.tree.raw
