"""The four targets that do not run here: their SQL in PostgreSQL, an analyser and a parser."""

import csv
import re
import subprocess

import documents
import pytest
import sqlfluff.core
from mocks import bigquery_api
from servers import program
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


@pytest.mark.parametrize("target", ["redshift"])
def test_redshifts_conversions_and_checks_pass_in_postgres(sample, database, target):
    output = sample(target, "--format", "csv")
    output.load(database)
    # PostgreSQL cuts the longest names, and then has other columns than were loaded.
    if all(len(column["name"].encode()) < 64 for table in output.tables for column in table["columns"]):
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


def every_step(output, rules):
    """All statements that load.sh can send, as it renders them over tables that differ from the output in all ways."""
    rows = [["current", "", "main", "0"]]
    for line in output.script("tables.tsv").read_text().splitlines():
        kind, *fields = line.split("\t")
        if kind == "table":
            schema, table = fields[0] or rows[0][2], fields[1]
            rows += [["table", schema, name, "table"] for name in (table, "unbson_loaded", "UNBSON_LOADED")]
            rows += [["loaded", schema, "table", fields[2], name, "", fields[5]] for name in (table, "leftover")]
            rows += [["table", schema, "leftover", "table"], ["column", schema, table, "gone", "INT"]]
            rows += [["reference", schema, table, "", "unbson_key", schema, table]]
        elif kind == "column" and (fields[6] == "1" or len(rows) % 3):
            found_type = fields[2] if fields[6] == "1" or "fixed_types" in rules or len(rows) % 2 else "other"
            rows.append(["column", schema, table, fields[0], found_type, "1"])
        elif kind == "column":
            rows.append([])
    texts = []
    for answers in rows[:1], rows:
        with (output.folder / "answers").open("w") as file:
            if "tabs" in rules:
                file.writelines("\t".join(row).replace("\\", "\\\\") + "\n" for row in answers)
            else:
                csv.writer(file).writerows(answers)
        env = {"UNBSON_HERE": output.script(""), "UNBSON_ANSWERS": output.folder / "answers", "LC_ALL": "C"}
        variables = {"steps": "locate inspect recall probe prepare finish cleanup", "rules": rules, "run": "run-1"}
        arguments = [word for pair in variables.items() for word in ("-v", "=".join(pair))]
        command = [program("awk"), "-f", output.script("steps.awk"), *arguments, "-v", "options=replace foreign_keys"]
        texts.append(subprocess.check_output(command, env=env).decode())
    return texts


def rendered(output):
    return every_step(output, re.search("(?m)^rules='(.*)'", output.script("load.sh").read_text())[1])


def split(sql):
    return [s.strip() for s in re.sub(r"(?m)^# .*\n", "", sql).split(";\n") if s.strip()]


def assert_zetasql_parses(sql):
    for statement in set(split(sql)):
        ZetaSqlLocalService.get_instance().parse(sql_statement=statement, options=bigquery_language())


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_zetasql_resolves_every_name_and_type_of_bigquerys_load(sample, file_format):
    """The queries of the catalog are only parsed, as are the statements that need the earlier tables."""
    output = sample("bigquery", "--format", file_format)
    first_load, replacement = (sql.replace("`main`.", "") for sql in rendered(output))
    statements = split(first_load)
    if file_format == "parquet":
        uploads = re.findall(r"(?m)^# load (\S+) (\S+)", first_load)
        statements = [bigquery_api.create_from_file(table, output.folder / file) for table, file in uploads] + statements

    service, language = ZetaSqlLocalService.get_instance(), bigquery_language()
    options = types.AnalyzerOptions(language_options=language)
    assert_zetasql_parses(first_load + replacement)
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = CatalogBuilder("root").with_builtin_functions(functions).build()
    creations = [s for s in statements if re.match(r"CREATE TABLE [^\n]* \(", s)]
    for statement in creations:
        definition = statement.partition(" AS SELECT ")[0]
        tree = Analyzer(options, CatalogBuilder("empty").build()).analyze_statement(definition)
        add_table(catalog, tree.name_path, [(column.name, column.type) for column in tree.column_definition_list])

    registered = service.register_catalog(simple_catalog=catalog).registered_id
    queries = [s for s in statements if re.search("AS SELECT|unbson_problem", s) and " VIEW " not in s]
    for statement in queries:
        service.analyze(sql_statement=statement, options=options, registered_catalog_id=registered)
    assert sum("unbson_raw_" in s for s in queries) == sum(table["rows"] > 0 for table in output.tables)


def as_the_server_sees(sql, target):
    """Without the client's own commands, and without the valid syntax that sqlfluff rejects."""
    if target == "sqlserver":
        return re.sub(r"(?m)^:.*\n", "", sql).replace("a]]b[c", "a_b_c")
    if target == "snowflake":
        return sql.replace("NULL_IF = ()", "NULL_IF = ('x')")
    sql = re.sub(r"(?m)^\\.*\n", "", sql.replace("\n\\gset\n", ";\n"))
    return sql.replace("IAM_ROLE :role", "IAM_ROLE 'arn'")


def assert_sqlfluff_parses(sql, target):
    config = sqlfluff.core.FluffConfig(overrides={"dialect": target.replace("sqlserver", "tsql"), "templater": "raw"})
    parsed = sqlfluff.core.Linter(config).parse_string(as_the_server_sees(sql, target))
    assert [violation.desc() for violation in parsed.violations] == []
    assert "should have" in parsed.tree.raw


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("sqlserver", []),
        ("redshift", []),
        ("redshift", ["--format", "csv", "--compression", "gzip"]),
        ("snowflake", []),
        ("snowflake", ["--format", "csv", "--compression", "gzip"]),
    ],
)
@pytest.mark.parametrize("source", ["types", "hostile"])
def test_sqlfluff_parses_the_load(convert, hostile, target, options, source, tmp_path):
    every_type = {"_id": "a", **{name: values[0] for name, values in documents.VALUES.items()}, "inner": {"a": [1]}}
    if source == "types":
        output = convert(documents.write(tmp_path / "in", every_type=[every_type]), target, *options)
    else:
        output = convert(hostile, target, "--case", "preserve", "--nested", "json", "--include", "*.plain", *options)
    first_load, replacement = rendered(output)
    # The parser is slow, so it sees the statements for earlier tables only once.
    scripts = [first_load] if options or source == "hostile" else [first_load, replacement]
    if target == "sqlserver":
        scripts.append(output.script("load.sql").read_text())
    for sql in scripts:
        assert_sqlfluff_parses(sql, target)
