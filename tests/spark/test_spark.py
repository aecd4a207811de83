"""Spark, with two executor processes, gives the tables of one machine.

Needs Java 17, pyspark, pyarrow and pymongo. UNBSON names the binary.
"""

import json
import os
import random
import shlex
import subprocess
import sys
from pathlib import Path

import bson
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from bson import json_util

ROOT = Path(__file__).resolve().parents[2]
UNBSON = os.path.abspath(os.environ.get("UNBSON", ROOT / "target/release/unbson"))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A .bson and a JSON Lines file of three chunks each. One key of each stands twice, far apart."""
    folder = tmp_path_factory.mktemp("input")
    choices = random.Random(1)

    def documents():
        for number in [*range(9000), 7]:
            items = [{"sku": choices.randrange(99), "tags": ["a"] * choices.randrange(3)} for _ in range(number % 4)]
            yield {"_id": number, "items": items, "text": choices.randbytes(2000).hex()}

    (folder / "orders.bson").write_bytes(b"".join(map(bson.encode, documents())))
    (folder / "events.json").write_text("".join(json_util.dumps(document) + "\n" for document in documents()))
    return [folder / "orders.bson", folder / "events.json"]


def submit(folder, *arguments, unbson=UNBSON):
    home = Path(pyspark.__file__).parent
    settings = [
        "spark.ui.enabled=false",
        "spark.driver.host=127.0.0.1",
        "spark.scheduler.minRegisteredResourcesRatio=1",
    ]
    command = [home / "bin/spark-submit", "--master", "local-cluster[2,1,1024]"]
    command += [word for setting in settings for word in ("--conf", setting)]
    command += [ROOT / "scripts/spark_convert.py", "--unbson", unbson, "--parts", "5", "--work", folder / "work"]
    environment = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    command += ["--", *arguments, "-o", folder / "out"]
    return subprocess.run(
        command, env=os.environ | environment, cwd=folder, capture_output=True, text=True, check=False, timeout=900
    )


def tables(out):
    listed = json.loads((out / "manifest.json").read_text())["targets"]["duckdb"]["tables"]
    return {table["name"]: pa.concat_tables(pq.read_table(out / file) for file in table["files"]) for table in listed}


def assert_equals_one_machine(folder, inputs, *options):
    subprocess.run([UNBSON, "convert", *inputs, *options, "-o", folder / "one"], check=True)
    assert tables(folder / "out") == tables(folder / "one")
    proof = subprocess.run([UNBSON, "verify", folder / "out", *inputs], capture_output=True, text=True, check=False)
    assert proof.returncode == 0, proof.stdout + proof.stderr


def test_two_executors_give_the_rows_of_one_machine(tmp_path, inputs):
    done = submit(tmp_path, *inputs)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "(executor 0)" in done.stderr and "(executor 1)" in done.stderr
    assert_equals_one_machine(tmp_path, inputs)
    assert tables(tmp_path / "out")["orders"]["_row"].to_pylist() == list(range(9001))
    assert len(list(tmp_path.glob("out/parquet/**/orders/*.parquet"))) > 1


def test_a_task_that_is_killed_while_it_writes_is_retried(tmp_path, inputs):
    wrapper = tmp_path / "unbson"
    wrapper.write_text(f"""#!/bin/sh
case "$*" in convert*' --part 3/5 '*) mkdir {shlex.quote(str(tmp_path / "killed"))} &&
  exec {shlex.join([sys.executable, str(Path(__file__).with_name("kill_while_writing.py")), UNBSON])} "$@";; esac
exec {shlex.quote(UNBSON)} "$@"
""")
    wrapper.chmod(0o755)
    done = submit(tmp_path, *inputs, "--duplicates", "first", unbson=wrapper)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Lost task" in done.stderr
    assert list(tmp_path.glob("work/*/.unfinished-*/**/*.parquet")), "the killed task left half a file"
    assert_equals_one_machine(tmp_path, inputs, "--duplicates", "first")
    assert tables(tmp_path / "out")["orders"]["_id"].to_pylist() == list(range(9000))


def test_a_step_that_keeps_failing_gives_its_own_message(tmp_path):
    (tmp_path / "bad.json").write_text('{"a": 1}\n{"a": }\n')
    done = submit(tmp_path, tmp_path / "bad.json")
    assert done.returncode == 1
    # spark-submit joins the job's stderr to its stdout.
    message = done.stdout.splitlines()[-1]
    assert message.startswith("unbson: ") and "bad.json: line 2" in message and "Traceback" not in done.stdout
    assert not (tmp_path / "out").exists()
