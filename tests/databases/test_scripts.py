"""The commands that each load.sh runs, their order, and what it does when one fails."""

import re
import shutil
import subprocess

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
    for tool in ("cat", "dirname", "ln", "mktemp", "rm", "sed", "wc"):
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
    assert done.returncode == 1 and "the load failed" in done.stderr
    assert not list((tmp_path / "temporary").iterdir())


@every_target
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


def test_redshift_uploads_exact_manifests_and_removes_them(convert, orders, recorder):
    output = convert(orders(), "redshift")
    upload, load, remove = recorder.calls(output)
    prefix = upload["command"][-1]
    assert re.fullmatch(r"s3://bucket/in/unbson-\d+-\w+/", prefix)
    assert remove["command"] == ["aws", "s3", "rm", "--only-show-errors", "--recursive", prefix]
    for table in output.tables:
        (file,) = table["files"]
        manifest = file.rpartition("/")[0] + ".manifest"
        entry = {"url": prefix + file, "mandatory": True, "meta": {"content_length": upload["sizes"][file]}}
        assert upload["manifests"][manifest] == {"entries": [entry]}
        assert f"'/{manifest}'" in load["sql"]
    assert_in_order(load["sql"], "BEGIN;", "CREATE TABLE", "COPY", "should have", "PRIMARY KEY", "COMMIT;")

    for failing, commands in ("aws s3 cp", ["aws", "aws"]), ("psql", ["aws", "psql", "aws"]):
        done, calls = recorder.run(output, FAIL_ON=f"^{failing}")
        assert done.returncode == 1 and [call["command"][0] for call in calls] == commands
        assert calls[-1]["command"][2] == "rm"


def test_bigquery_checks_before_it_swaps_and_cleans_up_after_a_failure(convert, orders, recorder):
    output = convert(orders(), "bigquery")
    story = lambda calls: "\n".join(" ".join(call["command"]) + "\n" + call["sql"] for call in calls)
    load = "load --source_format=PARQUET --parquet_enable_list_inference"
    steps = ["exists already", "CREATE TABLE `unbson_new_", load, "INSERT", load, "INSERT", "should have"]
    assert_in_order(story(recorder.calls(output)), *steps, "DROP TABLE IF EXISTS `orders`", "RENAME", "NOT ENFORCED")

    for failing in (" load ", "should have"):
        done, calls = recorder.run(output, "--replace", FAIL_ON=failing)
        assert done.returncode == 1 and "`orders`" not in story(calls)
        assert_in_order(calls[-1]["sql"], "DROP TABLE IF EXISTS `unbson_new_", "DROP TABLE IF EXISTS `unbson_raw_")


def test_snowflake_checks_before_it_swaps_and_cleans_up_after_a_failure(convert, orders, recorder):
    output = convert(orders(), "snowflake", "--nested", "json")
    done, (load, cleanup) = recorder.run(output, FAIL_ON="COPY INTO")
    assert done.returncode == 1
    put = f"'file://{output.folder / output.table('orders')['files'][0]}'"
    options = "USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE"
    assert_in_order(load["sql"], "TIMEZONE = 'UTC'", put, "COPY INTO", "PARSE_JSON(", options, "should have", "RENAME")
    assert 'DROP TABLE IF EXISTS "UNBSON_NEW_' in cleanup["sql"] and '"ORDERS"' not in cleanup["sql"]


def test_sql_server_loads_in_one_transaction_from_ascii_files(convert, hard, hostile, recorder):
    output = convert(hard, "sqlserver")
    (call,) = recorder.calls(output, "--replace")
    assert call["command"][:2] == ["sqlcmd", "-b"]
    assert (call["env"]["UNBSON_SERVER_OUT"], call["env"]["UNBSON_REPLACE"]) == ("C:/it''s", "1")
    steps = ["XACT_ABORT ON", "BEGIN TRANSACTION", "DROP TABLE", "CREATE TABLE", "MAXERRORS = 0", "should have"]
    assert_in_order(output.script("load.sql").read_text(), *steps, "PRIMARY KEY", "COMMIT TRANSACTION")
    assert all((output.folder / file).read_bytes().isascii() for table in output.tables for file in table["files"])

    # sqlcmd expands variables even inside quotes.
    sql = convert(hostile, "sqlserver", "--case", "preserve").script("load.sql").read_text()
    assert set(re.findall(r"\$\((\w*)", sql)) == {"UNBSON_SERVER_OUT", "UNBSON_REPLACE"}
