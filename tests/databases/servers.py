"""Throwaway databases, each on a Unix socket or in a file of its own, in a time zone other than UTC."""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import chdb.session
import duckdb
import psycopg
import psycopg.types.json
import pymysql

ZONE = "America/St_Johns"
Rows = list[tuple[Any, ...]]


def run(*command: str | Path, user: str | None = None) -> None:
    done = subprocess.run(command, user=user, cwd="/", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def program(name: str) -> str:
    found = shutil.which(name)
    assert found, f"{name} is not on PATH; .ci/install shows how to get it"
    return found


def stand_in(folder: Path, name: str, script: str, *arguments: str) -> None:
    """Puts a program of this name in the folder, which runs a script of clients/."""
    command = shlex.join([sys.executable, str(Path(__file__).parent / "clients" / script), *arguments])
    (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / name).chmod(0o755)


@contextmanager
def daemon(command: list[str], folder: Path, probe: Callable[[], object], user: str | None = None) -> Iterator[None]:
    """Runs a server from when the probe stops raising until the block ends."""
    log = folder / "server.log"
    with log.open("w") as file:
        server = subprocess.Popen(command, user=user, cwd="/", stdout=file, stderr=file, env={**os.environ, "TZ": ZONE})
    try:
        deadline = time.monotonic() + 180
        while True:
            try:
                probe()
                break
            except Exception:  # noqa: BLE001 - each driver has errors of its own
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
        yield
    finally:
        server.terminate()
        server.wait()


class Database:
    """An empty database: the arguments with which load.sh reaches it, and a second client that reads it."""

    target: str
    mark = '"'

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        self.env = {"TZ": ZONE, "HOME": str(folder), "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}

    @classmethod
    @contextmanager
    def server(cls, folder: Path) -> Iterator[None]:
        yield

    def arguments(self) -> list[str]:
        raise NotImplementedError

    def query(self, *statements: str) -> list[Rows]:
        """The rows of each statement, on one connection."""
        raise NotImplementedError

    def rows(self, statement: str) -> Rows:
        return self.query(statement)[0]

    def quote(self, *names: str | None) -> str:
        return ".".join(self.mark + name.replace(self.mark, 2 * self.mark) + self.mark for name in names if name)

    def tables(self) -> set[str]:
        """The names of the tables and views in the default schema, but for unbson's list of them."""
        return self.all_tables() - {"unbson_loaded"}

    def all_tables(self) -> set[str]:
        listed = "SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema()"
        return {name for (name,) in self.rows(listed)}

    def drop(self, schemas: set[str]) -> None:
        """Frees the database, with these schemas."""


class DuckDb(Database):
    target = "duckdb"

    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder, name)
        (folder / name).mkdir()
        # The library is newer than the client, which could not read a file of its making.
        run(program("duckdb"), folder / self.arguments()[0], "CHECKPOINT")

    def arguments(self) -> list[str]:
        # A relative path, to a file that has the name of a schema.
        return [f"{self.name}/shop.duckdb"]

    def quote(self, *names: str | None) -> str:
        return super().quote("shop" if len(names) == 2 and names[0] else None, *names)

    def query(self, *statements: str) -> list[Rows]:
        with duckdb.connect(self.folder / self.arguments()[0]) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            return [connection.execute(statement).fetchall() for statement in statements]


class Postgres(Database):
    target = "postgres"

    @classmethod
    @contextmanager
    def server(cls, folder: Path) -> Iterator[None]:
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        data = str(folder / "data")
        run(program("initdb"), "-D", data, "-Atrust", "-Upostgres", "-EUTF8", "--locale=C", "--no-sync", user=user)
        settings = ["listen_addresses=", f"timezone={ZONE}", "datestyle=ISO,DMY", "client_encoding=LATIN1"]
        command = [program("postgres"), "-D", data, "-k", str(folder), *(f"-c{setting}" for setting in settings)]
        with daemon(command, folder, lambda: cls.connect(folder, "postgres").close(), user):
            yield

    @staticmethod
    def connect(folder: Path, name: str) -> psycopg.Connection[Any]:
        return psycopg.connect(
            host=str(folder),
            port=5432,
            user="postgres",
            dbname=name,
            autocommit=True,
            client_encoding="UTF8",
            options="-c TimeZone=UTC",
        )

    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder, name)
        with self.connect(folder, "postgres") as connection:
            connection.execute(f"CREATE DATABASE {name}".encode())

    def arguments(self) -> list[str]:
        return ["-h", str(self.folder), "-U", "postgres", "-d", self.name]

    def query(self, *statements: str) -> list[Rows]:
        with self.connect(self.folder, self.name) as connection:
            psycopg.types.json.set_json_loads(lambda text: text, connection)
            cursors = [connection.execute(statement.encode()) for statement in statements]
            return [cursor.fetchall() if cursor.description else [] for cursor in cursors]

    def drop(self, schemas: set[str]) -> None:
        with self.connect(self.folder, "postgres") as connection:
            connection.execute(f"DROP DATABASE {self.name}".encode())


class MySql(Database):
    target = "mysql"
    mark = "`"

    @staticmethod
    def prepare(options: list[str]) -> list[str]:
        """Makes the data folder, and returns the server's command."""
        run(program("mysqld"), *options, "--initialize-insecure")
        return [program("mysqld"), *options, "--mysqlx=OFF", "--skip-log-bin"]

    @classmethod
    @contextmanager
    def server(cls, folder: Path) -> Iterator[None]:
        command = cls.prepare(["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder / 'data'}"])
        command += [f"--socket={folder / 'socket'}", f"--pid-file={folder / 'pid'}", "--skip-networking"]
        # A load must not depend on a server's defaults.
        command += ["--local-infile=1", "--sql-mode=NO_BACKSLASH_ESCAPES", "--character-set-server=latin1"]
        with daemon(command, folder, lambda: cls.execute(folder, None)):
            yield

    @staticmethod
    def execute(folder: Path, name: str | None, *statements: str) -> list[Rows]:
        socket = str(folder / "socket")
        with pymysql.connect(unix_socket=socket, user="root", database=name, autocommit=True) as connection:
            results = []
            for statement in statements:
                with connection.cursor() as cursor:
                    cursor.execute(statement)
                    results.append(list(cursor.fetchall()))
            return results

    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder, name)
        self.execute(folder, None, f"CREATE DATABASE {name}")

    def arguments(self) -> list[str]:
        return ["--no-defaults", "-S", str(self.folder / "socket"), "-u", "root", self.name]

    def query(self, *statements: str) -> list[Rows]:
        return self.execute(self.folder, self.name, *statements)

    def all_tables(self) -> set[str]:
        return {name for (name,) in self.rows("SHOW TABLES")}

    def drop(self, schemas: set[str]) -> None:
        drops = (f"DROP DATABASE IF EXISTS {self.quote(name)}" for name in [self.name, *schemas])
        self.query("SET foreign_key_checks = 0", *drops)


class MariaDb(MySql):
    target = "mariadb"

    @staticmethod
    def prepare(options: list[str]) -> list[str]:
        run(program("mariadb-install-db"), *options, "--auth-root-authentication-method=normal", "--skip-test-db")
        return [program("mariadbd"), *options]


class ClickHouse(Database):
    """The embedded engine, chdb, behind a stand-in for the client."""

    target = "clickhouse"
    mark = "`"

    def arguments(self) -> list[str]:
        stand_in(self.folder, "clickhouse", "clickhouse.py")
        return ["--path", str(self.folder / self.name)]

    def quote(self, *names: str | None) -> str:
        return super().quote(*(name and name.replace("\\", "\\\\") for name in names))

    def query(self, *statements: str) -> list[Rows]:
        with closing(chdb.session.Session(str(self.folder / self.name))) as session:
            session.query("CREATE DATABASE IF NOT EXISTS test; USE test")
            session.query("SET output_format_arrow_string_as_string = 0")
            tables = [session.query(statement, "ArrowTable") for statement in statements]
        return [list(zip(*(column.to_pylist() for column in table.columns), strict=True)) for table in tables]

    def all_tables(self) -> set[str]:
        return {name.decode() for (name,) in self.rows("SHOW TABLES")}


DATABASES: dict[str, type[Database]] = {kind.target: kind for kind in (DuckDb, Postgres, MySql, MariaDb, ClickHouse)}
