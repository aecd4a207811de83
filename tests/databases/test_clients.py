"""The real `snow`, `bq` and `sqlcmd` run load.sh, against emulators and mocks on loopback.

Each start of the first two takes seconds, so a test here follows one story through several loads.
"""

import re
import shutil
import subprocess

import documents
import pytest
from mocks import tds
from servers import program
from test_contract import rewrite

ORDER = {"note": "it's", "placed": documents.DatetimeMS(1_577_934_245_678), "price": documents.Decimal128("1.50")}
JSON_QUERIES = {
    "snowflake": "SELECT items[1]:sku::VARCHAR FROM orders",
    "bigquery": "SELECT JSON_VALUE(items, '$[1].sku') FROM `orders`",
}


def in_bucket(output, database):
    """Puts a copy of the output where the warehouse reads it, removes its data files, and gives the place."""
    files = [file for table in output.tables for file in table["files"]]
    if database.target == "bigquery":
        shutil.copytree(output.folder, database.folder / "bucket/out", dirs_exist_ok=True)
    else:
        puts = (f"PUT 'file://{output.folder / f}' @mine/out/{f.rpartition('/')[0]}/ AUTO_COMPRESS = FALSE" for f in files)
        database.query("CREATE STAGE mine", *puts)
    for file in files:
        (output.folder / file).unlink()
    return "gs://bucket/out" if database.target == "bigquery" else "@mine/out"


@pytest.mark.parametrize("target", ["snowflake", "bigquery"])
def test_a_warehouse_is_loaded_refused_and_replaced(convert, database, target, tmp_path):
    items = [{"sku": "pan"}, {"sku": "pot"}]
    first = convert(documents.write(tmp_path / "1", orders=[{"_id": 1, **ORDER, "gone": b"\0", "items": items}]), target)
    done = first.load(database)
    assert re.findall("loading (.*)", done.stderr) == ["orders, 1 row", "orders_items, 2 rows"]
    first.assert_loaded(database)

    source = documents.write(tmp_path / "2", orders=[{"_id": n, **ORDER, "items": items} for n in (1, 2)])
    second, damaged = (convert(source, target, "--nested", "json") for _ in range(2))
    assert "exists already: pass --replace" in second.try_load(database).stderr
    rewrite(damaged, "orders", None, lambda rows: rows[:-1])
    done = damaged.try_load(database, "--replace")
    assert done.returncode == 1 and "nothing was changed" in done.stderr
    assert "orders should have 2 rows" in " ".join(done.stderr.replace("│", "").split())
    assert database.tables() == {"orders", "orders_items"}
    first.assert_loaded(database)

    expected = second.file_rows(second.table("orders"))
    second.load(database, "--replace", "--from", in_bucket(second, database))
    assert second.loaded_rows(database) == [expected] and database.tables() == {"orders"}
    assert database.rows(JSON_QUERIES[target]) == [("pot",), ("pot",)]
    if target == "bigquery":
        loads = [job["configuration"]["load"] for job in database.api.jobs.values() if "load" in job["configuration"]]
        assert all(load["parquetOptions"]["enable_list_inference"] for load in loads)
        assert all(load["decimalTargetTypes"] == ["NUMERIC", "BIGNUMERIC"] for load in loads)
        database.api.guarded.add("orders")
        third = convert(documents.write(tmp_path / "3", orders=[{"_id": 1, "notes": [{"a": 1}]}]), target)
        assert "orders_notes is new, and would show rows" in third.try_load(database, "--replace").stderr


@pytest.mark.parametrize("target", ["snowflake"])
def test_snowflake_loads_the_default_schema_beside_a_new_one(convert, database, target, tmp_path):
    for name in ("crm", "shop"):
        documents.write(tmp_path / "in" / name, orders=[{"_id": 1, "place": name}])
    pinned = convert(tmp_path / "in", target, "--include", "shop.*").folder / "mapping.toml"
    pinned.write_text(pinned.read_text() + "[collections.'crm.orders']\nschema = 'crm'\n")
    convert(tmp_path / "in", target, "--mapping", pinned).load(database)
    assert database.query("SELECT place FROM public.orders", "SELECT place FROM crm.orders") == [[("shop",)], [("crm",)]]


@pytest.fixture
def sql_server(tmp_path):
    """A server that prints `catalog` when it is asked about its tables, and fails at the text `failing`."""

    def respond(batch):
        if server.failing and server.failing in batch:
            raise RuntimeError("the mock refuses this")
        if "N'current'" in batch:
            return ["current\t\tdbo\t1"]
        if "PRINT @line" in batch:
            return [row for row in server.catalog if f"SELECT N'{row.split()[0]}'" in batch]
        return re.findall(r"^PRINT N?'(.*)';", batch, re.MULTILINE)

    server = tds.Server(respond)
    server.catalog, server.failing = [], None
    server.arguments = ["-S", f"127.0.0.1,{server.server_address[1]}", "-U", "me", "-P", "none", "-N", "disable"]
    server.env = {"PATH": f"{program('sqlcmd').rpartition('/')[0]}:/usr/bin:/bin", "UNBSON_SERVER_OUT": "C:/it's"}
    server.load = lambda output, *options: output.run(*options, "--", *server.arguments, env=server.env, cwd=tmp_path)
    yield server
    server.shutdown()


def test_sqlcmd_sends_the_load_as_it_is_written_in_one_transaction(convert, hostile, sql_server):
    output = convert(hostile, "sqlserver", "--case", "preserve")
    done = sql_server.load(output, "--data-source", "my_blobs")
    assert done.returncode == 0 and done.stderr.count("load.sh: loading ") == len(output.tables), done.stderr
    sent = "\n".join(sql_server.sessions[-1])
    assert re.search(r"(?s)XACT_ABORT ON.*BEGIN TRANSACTION.*BULK INSERT.*should have.*COMMIT TRANSACTION;\s*$", sent)
    assert "FROM 'C:/it''s/csv/" in sent and "WITH (DATA_SOURCE = 'my_blobs', FORMAT" in sent
    assert all(line in sent for line in output.script("check.sql").read_text().splitlines() if line != "GO")


def test_sqlcmd_stops_at_an_error_before_the_commit(convert, orders, sql_server):
    sql_server.failing = "should have"
    done = sql_server.load(convert(orders(), "sqlserver"))
    assert done.returncode == 1 and "the mock refuses this" in done.stderr and "nothing was changed" in done.stderr
    assert not any("COMMIT" in batch for session in sql_server.sessions for batch in session)


def test_sqlcmd_brings_the_catalogs_answers_to_the_comparison(convert, orders, sql_server):
    output = convert(orders(), "sqlserver")
    sql_server.catalog = ["table\tdbo\tORDERS\ttable\t", "column\tdbo\tORDERS\t_id\tint\t1\t1\t"]
    assert "exists already" in sql_server.load(output).stderr
    assert sql_server.load(output, "--replace").returncode == 0
    sent = "\n".join(sql_server.sessions[-1])
    assert "DELETE FROM [dbo].[ORDERS]" in sent and "ADD [note] NVARCHAR" in sent and "DROP TABLE [dbo]" not in sent
    sql_server.catalog.append("uses\tdbo\tORDERS\t\tblocks\tdelete trigger\t\tmine")
    done = sql_server.load(output, "--replace")
    assert done.returncode == 1 and "delete trigger mine" in done.stderr


def test_sqlcmd_runs_the_documented_command_without_a_shell(convert, hostile, sql_server):
    script = convert(hostile, "sqlserver", "--case", "preserve").script("load.sql")
    variables = ["-v", "UNBSON_SERVER_OUT=C:\\out", "UNBSON_REPLACE=0"]
    subprocess.run([program("sqlcmd"), *sql_server.arguments, "-b", "-i", script, *variables], check=True)
    assert "COMMIT TRANSACTION" in sql_server.sessions[-1][-1] and "C:\\out/csv/" in "".join(sql_server.sessions[-1])
