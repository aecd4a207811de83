"""The four targets that do not run here: their SQL in emulators, an analyser and a parser."""

import re

import documents
import pytest
import sqlfluff.core
from clients import bq
from zetasql import types
from zetasql.api import Analyzer, CatalogBuilder, TableBuilder
from zetasql.core.local_service import ZetaSqlLocalService


@pytest.fixture
def inputs(dump, hard, hostile):
    """Each input with its options: between them, every type, layout, kind of key and awkward name."""
    return {
        "shop": [dump / "shop", "--include", "*.all_types", "--include", "*.orders", "--include", "*.products"],
        "hard": [hard, "--exclude", "*.wide_*", "--exclude", "*.long_keys"],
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
    output = sample(target, "--format", "csv")
    output.load(database)
    output.load(database, "--replace")
    assert not list((database.folder / "s3/bucket/in").iterdir())


@pytest.mark.parametrize("target", ["sqlserver", "bigquery", "snowflake", "redshift"])
def test_the_csv_spelling_reads_back_as_the_documents_texts(convert, hard, target):
    output = convert(hard, target, "--format", "csv", "--include", "*.texts")
    for row, text in zip(output.file_rows(output.table("texts")), [*documents.TEXTS, None], strict=True):
        same = row["value"] == text
        assert same or (target == "redshift" and ("\0" in text or len(text.encode()) > 65_534)), row["_id"]


def bigquery_language():
    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    language.supported_statement_kinds = []
    return language


def add_table(catalog, path, columns):
    for name in path[:-1]:
        if not any(inner.name == name for inner in catalog.catalog):
            catalog.catalog.append(types.SimpleCatalog(name=name))
        catalog = next(inner for inner in catalog.catalog if inner.name == name)
    table = TableBuilder(path[-1])
    for name, ty in columns:
        table.add_column(name, ty)
    catalog.table.append(table.build())


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_zetasql_resolves_every_name_and_type_of_bigquerys_load(sample, file_format):
    output = sample("bigquery", "--format", file_format)
    sql = "".join(file.read_text() for file in output.script("").glob("*.sql"))
    statements = [statement.strip() for statement in re.sub(r"(?m)^-- .*\n", "", sql).split(";\n")]
    if file_format == "parquet":
        uploads = re.findall(r"(?m)^-- upload (\S+) (\S+)$", sql)
        statements += [bq.create_from_file(table, output.folder / file) for table, file in uploads]
    statements = set(statements) - {""}
    creations = {statement for statement in statements if statement.startswith("CREATE TABLE")}

    service, language = ZetaSqlLocalService.get_instance(), bigquery_language()
    options = types.AnalyzerOptions(language_options=language)
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = CatalogBuilder("root").with_builtin_functions(functions).build()
    for schema in {tuple(filter(None, [table.get("schema")])) for table in output.tables}:
        add_table(catalog, (*schema, "INFORMATION_SCHEMA", "TABLES"), [("table_name", types.TypeKind.TYPE_STRING)])
    for statement in creations:
        tree = Analyzer(options, CatalogBuilder("empty").build()).analyze_statement(statement)
        add_table(catalog, tree.name_path, [(column.name, column.type) for column in tree.column_definition_list])

    registered = service.register_catalog(simple_catalog=catalog).registered_id
    for statement in statements - creations:
        service.analyze(sql_statement=statement, options=options, registered_catalog_id=registered)
    assert sum(s.startswith("INSERT") for s in statements) == sum(table["rows"] > 0 for table in output.tables)


def as_the_server_sees(sql, target):
    """Without the client's own commands, and without the valid syntax that sqlfluff rejects."""
    if target == "sqlserver":
        return re.sub(r"(?m)^:.*\n", "", sql).replace("a]]b[c", "a_b_c")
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
