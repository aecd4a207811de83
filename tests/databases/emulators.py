"""Three warehouses on other engines. The clients of two are real. They prove less than the real services would."""

import base64
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import snowflake.connector
from mocks import bigquery_api
from output import EPOCH
from servers import Database, Postgres, daemon, program, stand_in


def free_port(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        (folder / "port").write_text(str(free.getsockname()[1]))
        return free.getsockname()[1]


def listening(port):
    return lambda: socket.create_connection(("127.0.0.1", port)).close()


class Snowflake(Database):
    target = "snowflake"

    @classmethod
    @contextmanager
    def server(cls, folder):
        port = free_port(folder)
        script = Path(__file__).parent / "mocks/snowflake_server.py"
        with daemon([sys.executable, str(script), str(port)], folder, listening(port)):
            yield

    def __init__(self, folder, name):
        super().__init__(folder, name)
        self.connection = {"account": "a", "user": "u", "password": "p", "database": name, "schema": "public"}
        self.connection |= {"protocol": "http", "host": "127.0.0.1", "port": int((folder / "port").read_text())}
        settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in self.connection.items())
        (folder / "config.toml").touch(0o600)
        (folder / "config.toml").write_text(f"[connections.test]\n{settings}")
        # The client would otherwise ask which cloud it runs in, and for its latest version.
        self.env |= {"SNOWFLAKE_HOME": str(folder), "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"}
        self.env["SNOWFLAKE_CLI_IGNORE_NEW_VERSION_WARNING"] = "true"

    def arguments(self):
        return ["-c", "test"]

    def quote(self, *names):
        return super().quote(*(name and name.encode().upper().decode() for name in names))

    def query(self, *statements):
        # The driver would otherwise ask which cloud it runs in.
        with snowflake.connector.connect(**self.connection, platform_detection_timeout_seconds=0) as connection:
            return [connection.cursor().execute(statement).fetchall() for statement in statements]

    def all_tables(self):
        listed = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'PUBLIC'"
        found = self.rows(f"{listed} AND table_catalog = CURRENT_DATABASE()")
        # The emulator's temporary tables outlive their session.
        return {name.lower() for (name,) in found if not name.startswith("UNBSON_NEW_")}


class BigQuery(Database):
    target = "bigquery"
    mark = "`"

    @classmethod
    @contextmanager
    def server(cls, folder):
        port = free_port(folder)
        emulator = Path(program("bqemulator")).resolve()
        # The emulator would download each extension of DuckDB that it lacks: one comes from PyPI, the other is off.
        env = {"HOME": str(folder), "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false"}
        install = "import duckdb_extensions; duckdb_extensions.import_extension('spatial')"
        subprocess.run([emulator.with_name("python"), "-c", install], env={**os.environ, **env}, check=True)
        command = ["env", *map("=".join, env.items()), str(emulator), "start", f"--rest-port={port}", "--grpc-port=0"]
        with daemon(command, folder, listening(port)):
            yield

    def __init__(self, folder, name):
        super().__init__(folder, name)
        self.emulator = f"http://127.0.0.1:{(folder / 'port').read_text()}"
        bigquery_api.post(self.emulator, "datasets", {"datasetReference": {"projectId": "test", "datasetId": name}})
        discovery = sdk_folder() / "platform/bq/discovery_next/bigquery.json"
        self.api = bigquery_api.Api(self.emulator, folder, discovery)
        # The client would otherwise ask whether it runs in Google's cloud, and for its latest version.
        self.env["CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK"] = "true"
        self.env |= {"CLOUDSDK_CORE_CHECK_GCE_METADATA": "false", "NO_GCE_CHECK": "true"}
        self.env["CLOUDSDK_PYTHON"] = str(sdk_folder().parents[1] / "bin/python")

    def arguments(self):
        signed_in = ["--oauth_access_token=none", "--nouse_google_auth", "--nouse_gcloud_config"]
        return [f"--api={self.api.url}", *signed_in, "--project_id=test", f"--dataset_id={self.name}"]

    def query(self, *statements):
        answers = [bigquery_api.query(self.emulator, self.name, statement) for statement in statements]
        return [[tuple(map(cell, row["f"], a["schema"]["fields"])) for row in a.get("rows", [])] for a in answers]

    def drop(self, schemas):
        self.api.shutdown()

    def all_tables(self):
        """The emulator goes on listing a dropped table."""
        listed = self.rows(f"SELECT table_name FROM `{self.name}`.INFORMATION_SCHEMA.TABLES")
        return {name for (name,) in listed if self.exists(name)}

    def exists(self, table):
        try:
            self.rows(f"SELECT COUNT(*) FROM `{table}`")
        except RuntimeError as error:
            assert "Not found" in str(error)
            return False
        return True


def sdk_folder():
    return Path(program("bq")).resolve().parents[1]


def cell(value, field):
    match value["v"], field["type"]:
        case None, _:
            return None
        case text, "BYTES":
            return base64.b64decode(text)
        case text, "TIMESTAMP":
            return EPOCH + timedelta(microseconds=int(text))
        case text, "BOOLEAN":
            return text == "true"
        case text, "INTEGER":
            return int(text)
    return value["v"]


class Redshift(Postgres):
    target = "redshift"

    def __init__(self, folder, name):
        super().__init__(folder, name)
        for client in ("aws", "psql"):
            stand_in(folder, client, "redshift.py", program("psql"), client)
        self.env |= {"BUCKET": str(folder / "s3"), "UNBSON_S3": "s3://bucket/in", "UNBSON_IAM_ROLE": "arn:role"}


EMULATORS = {kind.target: kind for kind in (Snowflake, BigQuery, Redshift)}
