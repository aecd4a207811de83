"""Tests the installed package. scripts/check-wheel.sh runs them in a fresh environment."""

import gc
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bson
import duckdb
import pandas
import polars
import polars.testing
import pyarrow
import pyarrow.parquet
import pytest
import unbson

CHECKOUT = Path(__file__).parents[2]
SAMPLE = CHECKOUT / "testdata/sample"
COMMAND = Path(sys.executable).with_name("unbson")
LARGE_DOCUMENTS = 6000


@pytest.fixture(scope="module")
def dump():
    return unbson.open(SAMPLE)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A collection of several chunks, so that a reader can be halfway."""
    path = tmp_path_factory.mktemp("large") / "posts.bson"
    documents = ({"_id": n, "text": "x" * 20_000, "tags": [{"n": n}, {"n": 1}]} for n in range(LARGE_DOCUMENTS))
    path.write_bytes(b"".join(map(bson.encode, documents)))
    return path


def parquet_files(out):
    tables = json.loads((out / "manifest.json").read_text())["targets"]["duckdb"]["tables"]
    return {table["name"]: [str(out / file) for file in table["files"]] for table in tables}


@pytest.mark.parametrize("nested", ["auto", "native", "json"])
def test_every_table_equals_its_parquet_in_each_library(tmp_path, nested):
    unbson.convert(SAMPLE, tmp_path, nested=nested)
    dump, written = unbson.open(SAMPLE, nested=nested), parquet_files(tmp_path)
    assert list(dump) == list(written) and len(dump) >= 12
    for name, files in written.items():
        for table in (dump[name], dump.read(dump[name].collection)[name]):
            expected = pyarrow.parquet.read_table(files)
            assert pyarrow.schema(table.schema) == expected.schema
            assert pyarrow.table(table).equals(expected)
            polars.testing.assert_frame_equal(polars.DataFrame(table), polars.read_parquet(files), check_exact=True)
            pandas.testing.assert_frame_equal(pandas.DataFrame.from_arrow(table), pandas.read_parquet(files))
            assert duckdb.from_arrow(table).fetchall() == duckdb.read_parquet(files).fetchall()


def test_a_table_describes_itself(dump):
    items = dump["orders_items"]
    assert (items.name, items.database, items.collection) == ("orders_items", "shop", "orders")
    assert (items.parent, dump["orders"].parent) == ("orders", None)
    assert items.key == items.schema.names[:2] == polars.Schema(items.schema).names()[:2] == ["orders_id", "position"]
    assert [table.name for table in dump.tables if table.collection == "orders"] == list(dump.read("shop.orders"))


def test_a_table_outlives_its_dump():
    reader = pyarrow.RecordBatchReader.from_stream(unbson.open(SAMPLE)["orders_items"])
    gc.collect()
    assert reader.read_all().num_rows == 117


def test_a_shared_name_needs_its_database(tmp_path):
    for name in ("eu/orders", "us/orders", "us/users"):
        path = tmp_path / f"{name}.bson"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(bson.encode({"_id": name}))
    dump = unbson.open(tmp_path)
    assert list(dump) == ["eu.orders", "us.orders", "users"]
    assert pyarrow.table(dump.read("us.orders")["us.orders"]).to_pylist() == [{"_id": "us/orders"}]
    assert "us.users" in dump and "orders" not in dump
    for look_up in (dump.__getitem__, dump.read):
        with pytest.raises(KeyError, match="as in `eu.orders`"):
            look_up("orders")
        with pytest.raises(unbson.UnknownNameError, match="^there is no .* did you mean `users`"):
            look_up("usres")


def test_options_are_those_of_the_command_line():
    dump = unbson.open([SAMPLE], include=["orders"], where="{number: 1001}", keep_document=True, until=None, threads=1)
    assert polars.DataFrame(dump["orders"])["_document"].len() == 1
    assert any("--where" in note for note in dump.notes)
    for options, message in [
        ({"inclde": "orders"}, "similar argument exists: '--include'"),
        ({"nested": "deep"}, "possible values: auto"),
        ({"include": []}, "include is empty"),
    ]:
        with pytest.raises(unbson.UsageError, match=message):
            unbson.open(SAMPLE, **options)
    with pytest.raises(TypeError, match="not dict"):
        unbson.open(SAMPLE, where={"number": 1001})


def test_convert_and_verify_return_their_summaries(tmp_path):
    summary = unbson.convert(SAMPLE, tmp_path, target=["postgres", "duckdb"])
    assert set(summary["next"]) == {"duckdb", "postgres"}
    result = unbson.verify(tmp_path, SAMPLE)
    assert result["passed"] and result["documents"] == summary["documents"]
    Path(parquet_files(tmp_path)["orders"][0]).write_bytes(b"")
    assert not unbson.verify(tmp_path)["passed"]
    with pytest.raises(unbson.ConflictError, match="not empty"):
        unbson.convert(SAMPLE, tmp_path)


def test_an_error_says_where(tmp_path):
    path, sound = tmp_path / "t.bson", bson.encode({"_id": 1, "a": {"b": 1}})
    path.write_bytes(sound + sound.replace(b"\x10b\0", b"\x77b\0"))
    with pytest.raises(unbson.InputError) as caught:
        unbson.open(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.field) == (path, "a.b") and len(sound) <= error.offset < 2 * len(sound)
    assert "is damaged" in unbson.open(path, salvage=True).notes[0]
    with pytest.raises(unbson.Error) as caught:
        unbson.open(tmp_path / "absent")
    assert caught.value.file == tmp_path / "absent"


@pytest.mark.parametrize("read", [pyarrow.table, polars.DataFrame, lambda table: duckdb.from_arrow(table).fetchall()])
def test_a_failed_read_is_never_a_short_table(tmp_path, read):
    path = tmp_path / "t.bson"
    path.write_bytes(bson.encode({"_id": 1}))
    table = unbson.open(path)["t"]
    path.write_bytes(b"")
    with pytest.raises(Exception, match="changed"):
        read(table)


def test_duckdb_joins_tables_of_one_dump(large):
    dump, database = unbson.open(large, memory="100MB"), duckdb.connect(config={"threads": 4})
    database.register("posts", dump["posts"])
    database.register("tags", dump["posts_tags"])
    joined = "SELECT count(*), min(length(text)) FROM posts JOIN tags ON _id = posts_id JOIN tags AS again USING (posts_id)"
    assert database.sql(joined).fetchall() == [(4 * LARGE_DOCUMENTS, 20_000)]


def test_tables_can_be_read_in_turns_and_from_threads(large):
    dump = unbson.open(large, memory="100MB")
    halfway = pyarrow.RecordBatchReader.from_stream(dump["posts"])
    first = halfway.read_next_batch()
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda name: pyarrow.table(dump[name]).num_rows, ["posts", "posts_tags"] * 3))
    assert rows == [LARGE_DOCUMENTS, 2 * LARGE_DOCUMENTS] * 3
    assert first.num_rows < LARGE_DOCUMENTS
    assert pyarrow.Table.from_batches([first, *halfway])["_id"].to_pylist() == list(range(LARGE_DOCUMENTS))


def test_the_gil_is_released(tmp_path):
    """Opening a named pipe ends only once another Python thread has written to it."""
    os.mkfifo(tmp_path / "t.json")
    writer = threading.Timer(0.2, (tmp_path / "t.json").write_text, ['{"a": 1}'])
    writer.start()
    assert pyarrow.table(unbson.open(tmp_path / "t.json")["t"])["a"].to_pylist() == [1]


@pytest.mark.parametrize("reader", ["open", "read", "pyarrow", "polars"])
def test_ctrl_c_stops_a_read_and_spares_the_dump(large, reader):
    dump = unbson.open(large)
    read = {
        "open": lambda: unbson.open(large),
        "read": lambda: dump.read("posts"),
        "pyarrow": lambda: pyarrow.table(dump["posts"]),
        "polars": lambda: polars.DataFrame(dump["posts"]),
    }[reader]
    with pytest.raises((KeyboardInterrupt, pyarrow.ArrowInvalid, polars.exceptions.ComputeError)) as caught:
        threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
        while True:
            read()
    assert "KeyboardInterrupt" in caught.exconly()
    assert pyarrow.table(dump["posts"]).num_rows == LARGE_DOCUMENTS


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(tmp_path, page):
    (tmp_path / "testdata").symlink_to(CHECKOUT / "testdata")
    blocks = re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)
    assert blocks
    subprocess.run([sys.executable, "-c", "".join(blocks)], cwd=tmp_path, check=True)


def test_the_command_is_installed(tmp_path):
    def run(*words):
        return subprocess.run([COMMAND, *words], capture_output=True, text=True, cwd=tmp_path, check=False)

    assert run("--version").stdout == f"unbson {unbson.__version__}\n"
    statuses = [run("convert", SAMPLE, "-o", "out"), run("verify", "out", SAMPLE), run("cat", "absent"), run("cat")]
    assert [outcome.returncode for outcome in statuses] == [0, 0, 1, 2]
