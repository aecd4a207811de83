"""A signal at any moment leaves the old tables, the new ones or a marked state, and the exit status says which."""

import os
import random
import signal
import subprocess
import time

import documents
import pytest

ROUNDS = int(os.environ.get("UNBSON_SIGNAL_ROUNDS", "12"))
TRANSACTIONAL = ("duckdb", "postgres")


@pytest.fixture
def versions(convert, target, tmp_path):
    """Two outputs that differ in every row, in a column and in a table."""
    outputs = []
    for number, child in enumerate(["tags", "notes"]):
        rows = [{"_id": n, "version": number, child + "_seen": n, child: [{"version": number}]} for n in range(300)]
        people = [{"_id": 1, "version": number}]
        outputs.append(convert(documents.write(tmp_path / child, orders=rows, people=people), target))
    return outputs


def assert_holds(output, database):
    output.assert_loaded(database)
    names = {table["name"] for table in output.tables}
    assert {name for name in database.tables() if not name.startswith("unbson_")} == names


def start(output, database):
    command = [output.script("load.sh"), "--replace", "--", *database.arguments()]
    options = {"env": database.env, "cwd": database.folder, "stdin": subprocess.DEVNULL, "text": True}
    return subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True, **options)


def test_a_signal_at_a_random_moment(versions, database, target):
    old, new = versions
    new.load(database)
    began = time.monotonic()
    old.load(database, "--replace")
    duration = time.monotonic() - began
    chance = random.Random(1)
    for _ in range(ROUNDS // 3 if target == "clickhouse" else ROUNDS):
        load = start(new, database)
        time.sleep(chance.uniform(0.1, 1.1) * duration)
        # A terminal or a service manager signals the client too; `kill` signals only the script.
        send = chance.choice([os.kill, os.killpg])
        send(load.pid, chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP]))
        _, messages = load.communicate()
        if load.returncode == 3:
            assert target not in TRANSACTIONAL, messages
            assert database.rows("SELECT COUNT(*) FROM unbson_loaded WHERE state = 'unfinished'") != [(0,)]
            new.load(database)
        if load.returncode in (0, 3):
            old, new = new, old
        else:
            assert load.returncode == 1 or load.returncode < 0, messages
        assert_holds(old, database)


@pytest.mark.parametrize("target", ["postgres"])
@pytest.mark.parametrize("interruption", ["kill $$", "kill 0"])
def test_a_signal_while_the_client_starts(versions, database, target, interruption):
    old, new = versions
    old.load(database)
    script, started = new.script("load.sh"), "  client_pid=$!\n"
    assert started in script.read_text()
    script.write_text(script.read_text().replace(started, f"{started}  {interruption}\n"))
    load = start(new, database)
    _, messages = load.communicate(timeout=60)
    assert load.returncode == 1 and "interrupted" in messages, messages
    assert_holds(old, database)


@pytest.mark.parametrize("target", ["mysql", "mariadb", "clickhouse"])
@pytest.mark.parametrize("statement", ["--: each old_view", "--: do marked_loaded", "--: each existing"])
def test_a_failure_within_the_swap_is_marked_and_a_second_run_finishes_it(versions, database, target, statement):
    old, new = versions
    old.load(database)
    steps = new.script("steps.sql").read_text()
    before, finish = steps.split("--: step finish\n", 1)
    broken = finish.replace(statement, f"SELECT no_such_column;\n{statement}", 1)
    new.script("steps.sql").write_text(f"{before}--: step finish\n{broken}")
    done = new.try_load(database, "--replace")
    assert done.returncode == 3 and "run it again" in done.stderr
    new.script("steps.sql").write_text(steps)
    new.load(database)
    new.assert_loaded(database)
    assert database.tables() == {table["name"] for table in new.tables}
    assert len(database.rows("SELECT DISTINCT run, state FROM unbson_loaded")) == 1


@pytest.mark.parametrize("target", TRANSACTIONAL)
def test_a_client_that_fails_after_its_commit_has_still_loaded(versions, database, target):
    old, new = versions
    old.load(database)
    steps = new.script("steps.sql")
    steps.write_text(steps.read_text().replace("\nCOMMIT;\n", "\nCOMMIT;\nSELECT no_such_column;\n"))
    new.load(database, "--replace")
    assert_holds(new, database)
