"""The commands that each load.sh runs, their order, and what it does when one fails."""

import re
import shutil
import subprocess

import documents
import pytest
from servers import program

TARGETS = ["duckdb", "postgres", "mysql", "mariadb", "sqlserver", "bigquery", "snowflake", "redshift", "clickhouse"]
every_target = pytest.mark.parametrize("target", TARGETS)


def assert_in_order(text, *parts):
    assert re.search(".*".join(map(re.escape, parts)), text, re.DOTALL), text


@every_target
def test_the_script_is_clean_and_holds_nothing_from_the_input(convert, hostile, orders, target):
    script = convert(hostile, target, "--case", "preserve").script("load.sh")
    subprocess.run([program("shellcheck"), script], check=True)
    assert script.read_text() == convert(orders(), target).script("load.sh").read_text()


@every_target
def test_arguments_reach_the_client_as_they_are(convert, orders, recorder, target):
    calls = recorder.calls(convert(orders(), target), "--", "--one", "two $(three) *")
    for call in calls:
        assert call["command"][0] == "aws" or "--one\ntwo $(three) *" in "\n".join(call["command"])
    assert calls


@every_target
def test_a_missing_client_is_named(convert, orders, recorder, target, tmp_path):
    output = convert(orders(), target)
    (client,) = {call["command"][0] for call in recorder.calls(output, "--", "x")} - {"aws"}
    (tmp_path / "bare").mkdir()
    for tool in ("cat", "date", "dirname", "ln", "mktemp", "rm", "sed", "wc"):
        (tmp_path / "bare" / tool).symlink_to(program(tool))
    done, _ = recorder.run(output, "--", "x", PATH=str(tmp_path / "bare"))
    assert done.returncode == 1 and f"{client} is not on PATH" in done.stderr


@every_target
def test_nothing_runs_after_wrong_usage_or_without_a_data_file(convert, orders, recorder, target):
    output = convert(orders(), target)
    done, calls = recorder.run(output, "-d", "shop")
    assert (done.returncode, calls) == (2, []) and "follow --" in done.stderr
    file = output.table("orders_items")["files"][0]
    shutil.move(output.folder / file, output.folder / "elsewhere")
    done, calls = recorder.run(output, "--", "x")
    assert (done.returncode, calls) == (1, []) and f"{file} is missing" in done.stderr


@every_target
def test_a_failing_client_fails_the_script_and_leaves_no_temporary_file(convert, orders, recorder, target, tmp_path):
    (tmp_path / "temporary").mkdir()
    done, _ = recorder.run(convert(orders(), target), "--", "x", FAIL_ON="^(?!aws)", TMPDIR=str(tmp_path / "temporary"))
    assert done.returncode == 1 and "the load failed, and nothing was changed" in done.stderr
    assert not list((tmp_path / "temporary").iterdir())


@pytest.mark.parametrize("target", [target for target in TARGETS if target not in ("duckdb", "clickhouse")])
def test_foreign_keys_are_applied_only_on_request(convert, orders, recorder, target):
    output = convert(orders(), target)
    output.script("foreign_keys.sql").write_text("SELECT 'references';\n")
    for options, expected in ([], False), (["--foreign-keys"], True):
        assert any("'references'" in call["sql"] for call in recorder.calls(output, *options, "--", "x")) == expected


@pytest.mark.parametrize(
    ("target", "variable"),
    [("redshift", "UNBSON_S3"), ("redshift", "UNBSON_IAM_ROLE"), ("sqlserver", "UNBSON_SERVER_OUT")],
)
def test_a_missing_variable_is_named(convert, orders, recorder, target, variable):
    done, calls = recorder.run(convert(orders(), target), **{variable: ""})
    assert (done.returncode, calls) == (1, []) and f"set {variable} to" in done.stderr


def test_duckdb_does_not_load_into_memory(convert, orders, recorder):
    done, calls = recorder.run(convert(orders(), "duckdb"))
    assert (done.returncode, calls) == (1, []) and "name the database file" in done.stderr


def test_redshift_uploads_the_files_and_removes_them(convert, orders, recorder):
    output = convert(orders(), "redshift")
    upload, load, remove = recorder.calls(output)
    prefix = upload["command"][-1]
    assert re.fullmatch(r"s3://bucket/in/unbson-\d+-\w+/", prefix)
    assert remove["command"] == ["aws", "s3", "rm", "--only-show-errors", "--recursive", prefix]
    assert upload["files"] == [file for table in output.tables for file in table["files"]]
    steps = ["BEGIN;", "CREATE TABLE", f"'{prefix}parquet/first/orders/part-'", "should have", "PRIMARY KEY", "COMMIT;"]
    assert_in_order(load["sql"], *steps)
    assert "--variable=role='arn:aws:iam::1:role/r'" in load["command"]

    for failing in "^aws s3 cp", "COPY":
        done, calls = recorder.run(output, FAIL_ON=failing)
        assert done.returncode == 1 and calls[-1]["command"][2] == "rm"


def test_redshift_loads_files_that_are_in_s3_already(convert, orders, recorder):
    output = convert(orders(), "redshift")
    shutil.rmtree(output.folder / "parquet")
    done, (load,) = recorder.run(output, "--from", "s3://mine/out/", UNBSON_IAM_ROLE="default", UNBSON_S3="")
    assert done.returncode == 0 and "--variable=role=default" in load["command"]
    assert "'s3://mine/out/parquet/first/orders_items/part-'" in load["sql"]


def test_bigquery_checks_first_uses_no_dml_and_cleans_up_only_before_the_swap(convert, orders, recorder):
    output = convert(orders(), "bigquery")
    story = lambda calls: "\n".join(" ".join(call["command"]) + "\n" + call["sql"] for call in calls)
    load = "load --source_format=PARQUET --parquet_enable_list_inference"
    steps = [load, load, "CREATE TABLE `unbson_new_", "should have", "'unfinished'", "CREATE TABLE `orders` COPY"]
    whole = story(recorder.calls(output))
    assert_in_order(whole, *steps, "FOREIGN KEY", "DROP TABLE `unbson_new_", "'loaded'")
    assert not re.search(r"\b(INSERT|UPDATE|DELETE|TRUNCATE|MERGE)\b", whole)

    for failing in (" load ", "should have"):
        done, calls = recorder.run(output, "--replace", FAIL_ON=failing)
        assert done.returncode == 1 and "`orders`" not in story(calls)
        assert_in_order(calls[-1]["sql"], "DROP TABLE IF EXISTS `unbson_new_", "DROP TABLE IF EXISTS `unbson_raw_")
    done, calls = recorder.run(output, "--replace", FAIL_ON=" COPY ")
    assert done.returncode != 0 and not re.search("DROP TABLE (IF EXISTS )?`unbson_new_", story(calls))


def test_bigquery_adds_a_tables_references_in_one_statement(convert, tmp_path):
    ids = {f"kind{n}": documents.ObjectId(bytes([n] * 12)) for n in range(6)}
    kinds = {f"{name}s": [{"_id": value}] for name, value in ids.items()}
    source = documents.write(tmp_path / "in", uses=[{"_id": 1, **{f"{k}Id": v for k, v in ids.items()}}], **kinds)
    statements = convert(source, "bigquery").script("foreign_keys.sql").read_text()
    assert (statements.count("ALTER TABLE"), statements.count("FOREIGN KEY")) == (1, 6)


def test_snowflake_checks_in_temporary_tables_before_it_overwrites(convert, orders, recorder):
    output = convert(orders(), "snowflake", "--nested", "json")
    put = f"'file://{output.folder / output.table('orders')['files'][0]}'"
    options = "USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE"
    steps = ["TIMEZONE = 'UTC'", "TEMPORARY TABLE", put, "COPY INTO", "PARSE_JSON(", options, "should have", "OVERWRITE"]
    assert_in_order(recorder.calls(output)[-1]["sql"], *steps)


def test_sql_server_loads_from_ascii_files(convert, hard, hostile):
    output = convert(hard, "sqlserver")
    steps = ["XACT_ABORT ON", "BEGIN TRANSACTION", "would be lost", "DROP TABLE", "MAXERRORS = 0", "should have"]
    assert_in_order(output.script("load.sql").read_text(), *steps, "PRIMARY KEY", "COMMIT TRANSACTION")
    assert all((output.folder / file).read_bytes().isascii() for table in output.tables for file in table["files"])

    # sqlcmd expands variables even inside quotes.
    output = convert(hostile, "sqlserver", "--case", "preserve")
    for table in output.tables:
        header = (output.folder / table["files"][0]).read_text().partition("\n")[0]
        assert (header.count(",") + 1, header.count('"') / 2) == (len(table["columns"]),) * 2
    sql = "".join(output.script(name).read_text() for name in ("load.sql", "tables.tsv"))
    assert set(re.findall(r"\$\((\w*)", sql)) == {"UNBSON_SERVER_OUT", "UNBSON_REPLACE"}


@pytest.mark.parametrize("awk", ["mawk", "gawk", "original-awk"])
@pytest.mark.parametrize("target", ["postgres", "mariadb"])
def test_other_shells_and_awks_do_the_same(convert, hostile, database, target, awk, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/awk").symlink_to(program(awk))
    database.env["PATH"] = f"{tmp_path / 'bin'}:{database.env['PATH']}"
    output = convert(hostile, target, "--case", "preserve", "--include", "*.plain")
    script = output.script("load.sh")
    script.write_text(script.read_text().replace("#!/bin/sh", f"#!{program('bash')} --posix"))
    output.load(database)
    output.load(database, "--replace")
    output.assert_loaded(database)
