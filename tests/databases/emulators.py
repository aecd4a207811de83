"""Stand-ins for three warehouses. They run a load's SQL on another engine, and prove less than the real ones would."""

import base64
import os
import socket
import subprocess
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from clients import bq, snow
from output import EPOCH
from servers import Database, Postgres, daemon, program, stand_in


class Snowflake(Database):
    target = "snowflake"

    def arguments(self):
        stand_in(self.folder, "snow", "snow.py")
        (self.folder / self.name).mkdir(exist_ok=True)
        return ["--path", str(self.folder / self.name)]

    def quote(self, *names):
        return super().quote(*(name and name.encode().upper().decode() for name in names))

    def query(self, *statements):
        with snow.connect(self.folder / self.name) as connection:
            return [connection.cursor().execute(statement).fetchall() for statement in statements]

    def tables(self):
        return {name.lower() for name in super().tables()}


class BigQuery(Database):
    target = "bigquery"
    mark = "`"

    @classmethod
    @contextmanager
    def server(cls, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (folder / "api").write_text(f"http://127.0.0.1:{port}")
        emulator = Path(program("bqemulator")).resolve()
        # The emulator would download each extension of DuckDB that it lacks: one comes from PyPI, the other is off.
        env = {"HOME": str(folder), "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false"}
        install = "import duckdb_extensions; duckdb_extensions.import_extension('spatial')"
        subprocess.run([emulator.with_name("python"), "-c", install], env={**os.environ, **env}, check=True)
        command = ["env", *map("=".join, env.items()), str(emulator), "start", f"--rest-port={port}", "--grpc-port=0"]
        with daemon(command, folder, lambda: socket.create_connection(("127.0.0.1", port)).close()):
            yield

    def __init__(self, folder, name):
        super().__init__(folder, name)
        self.api = (folder / "api").read_text()
        bq.post(self.api, "datasets", {"datasetReference": {"projectId": "test", "datasetId": name}})
        stand_in(folder, "bq", "bq.py")

    def arguments(self):
        return [f"--api={self.api}", f"--dataset_id={self.name}"]

    def query(self, *statements):
        answers = [bq.query(self.api, self.name, statement) for statement in statements]
        return [[tuple(map(cell, row["f"], a["schema"]["fields"])) for row in a.get("rows", [])] for a in answers]

    def tables(self):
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
