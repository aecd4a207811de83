"""The tables of `--union` load with their keys, references and trees, and dbt takes them as sources."""

import json
import os
import shutil
import subprocess

import documents
import pytest
from servers import DATABASES, program
from test_relationships import ENFORCING, PARENTS, answer, lineage, trees

UNION = ["--union", "tenant_*"]


def shop(folder, tenants, **more):
    """Each tenant has the same ids as the others."""
    for tenant in tenants:
        users = [{"_id": f"u{n}", "{{ 1 / 0 }}": n, **more} for n in range(3)]
        orders = [{"_id": n, "userId": f"u{n % 3}", "items": [{"qty": n}, {"qty": 1}]} for n in range(4)]
        documents.write(folder / f"tenant_{tenant}", users=users, orders=orders)
    return folder


def test_a_foreign_key_stays_within_its_database(convert, database, target, tmp_path):
    output = convert(shop(tmp_path / "in", "ab"), target, *UNION)
    output.load(database, "--foreign-keys")
    output.assert_loaded(database)
    if target in ENFORCING:
        orders, columns = database.quote("tenant", "orders"), "_database, _id, user_id"
        database.query(f"INSERT INTO {orders} ({columns}) VALUES ('tenant_a', 9, 'u1')")
        with pytest.raises(Exception, match="(?i)foreign key"):
            database.query(f"INSERT INTO {orders} ({columns}) VALUES ('tenant_c', 9, 'u1')")


@pytest.mark.parametrize("target", [*DATABASES, "snowflake"])
def test_no_walk_of_a_tree_leaves_its_database(convert, database, target, tmp_path):
    shapes = ["by_parent", "by_children", "by_ancestors", "by_path"]
    documents.write(tmp_path / "in/tenant_a", **{shape: trees()[shape] for shape in shapes})
    documents.write(tmp_path / "in/tenant_b", **{shape: trees()[shape][:2] for shape in shapes})
    output = convert(tmp_path / "in", target, *UNION)
    output.load(database)
    pairs = sum(len(lineage(name)) for name in PARENTS)
    assert len(output.plan["trees"]) == len(shapes)
    for tree in output.plan["trees"]:
        view, column = database.quote("tenant", tree["view"]), database.quote(tree["within"][0])
        counts = answer(database, f"SELECT {column}, COUNT(*) FROM {view} GROUP BY {column} ORDER BY 1")
        assert counts == [("tenant_a", pairs), ("tenant_b", 3)], view


class Dbt:
    """A project with one model, on a DuckDB file."""

    def __init__(self, folder, source):
        self.folder, self.file = folder, folder / "dw.duckdb"
        (folder / "models").mkdir(parents=True)
        (folder / "dbt_project.yml").write_text("name: dw\nprofile: dw\n")
        profile = {"dw": {"target": "t", "outputs": {"t": {"type": "duckdb", "path": str(self.file)}}}}
        (folder / "profiles.yml").write_text(json.dumps(profile))
        (folder / "models/sold.sql").write_text(
            f"SELECT SUM(qty) AS n FROM {{{{ source('{source}', 'orders_items') }}}}"
        )

    def load(self, output, *options):
        done = output.run(*options, "--", self.file, env=os.environ, cwd=self.folder)
        assert done.returncode == 0, done.stderr
        shutil.copy(output.script("sources.yml"), self.folder / "models")

    def sql(self, statement):
        command = [program("duckdb"), "-csv", "-noheader", self.file, statement]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def build(self):
        """The status of the model and of each test."""
        command = [program("dbt"), "build", "--no-send-anonymous-usage-stats", "--no-version-check"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert "Done. PASS=" in done.stdout and "deprecat" not in done.stdout.lower(), done.stdout + done.stderr
        results = json.loads((self.folder / "target/run_results.json").read_text())["results"]
        return {result["unique_id"].split(".")[2]: result["status"] for result in results}


def test_dbt_builds_on_the_sources_of_two_nights(convert, tmp_path):
    dbt = Dbt(tmp_path / "dbt", "tenant")
    first = convert(shop(tmp_path / "monday", "ab"), "duckdb", "--track", *UNION)
    dbt.load(first)
    statuses = dbt.build()
    assert set(statuses.values()) == {"pass", "success"}
    assert [sum(name.startswith(test) for name in statuses) for test in ("unique", "relationships")] == [3, 2]
    assert dbt.sql("SELECT n FROM sold") == "20"

    dbt.load(convert(shop(tmp_path / "tuesday", "abc", plan="pro"), "duckdb", "--since", first.folder))
    assert set(dbt.build().values()) == {"pass", "success"}
    assert dbt.sql("SELECT n FROM sold") == "30"

    # The other tenants still have these keys, which must not satisfy the tests.
    dbt.sql("DELETE FROM tenant.users WHERE _database = 'tenant_a' AND _id = 'u1'")
    dbt.sql("DELETE FROM tenant.orders WHERE _database = 'tenant_a' AND _id = 0")
    faults = {name.rsplit("_", 1)[0]: status for name, status in dbt.build().items() if status in ("warn", "fail")}
    assert faults == {"relationships_tenant_orders": "warn", "relationships_tenant_orders_items": "fail"}


def test_dbt_finds_tables_in_the_default_schema_whatever_their_names(convert, tmp_path):
    dbt = Dbt(tmp_path / "dbt", "tenant_a")
    dbt.load(convert(shop(tmp_path / "in", "a"), "duckdb", "--case", "preserve"))
    assert set(dbt.build().values()) == {"pass", "success"}
