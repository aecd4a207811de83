"""A throwaway mongod on loopback, and the MongoDB tools aimed at it."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pymongo import MongoClient, timeout
from pymongo.client_session import ClientSession

Document = dict[str, Any]


@dataclass
class Server:
    client: MongoClient[Document]
    # For transactions that are numbered by hand.
    session: ClientSession
    port: int
    version: tuple[int, ...]
    process: subprocess.Popen[bytes]

    def command(self, tool: str, *arguments: str) -> list[str]:
        return [tool, "--host=127.0.0.1", f"--port={self.port}", *arguments]

    def run(self, tool: str, *arguments: str) -> None:
        subprocess.run(self.command(tool, *arguments), check=True, capture_output=True, text=True)


def connect(port: int) -> MongoClient[Document]:
    return MongoClient("127.0.0.1", port, directConnection=True, w=1, datetime_conversion="DATETIME_MS")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for_port(port: int, process: subprocess.Popen[bytes]) -> None:
    """A client would try only twice a second, and not notice that the server has failed."""
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise subprocess.CalledProcessError(process.returncode, process.args, stderr="the server did not start")


def become_primary(port: int, new_set: str | None) -> None:
    """Waits until a lone member takes writes. `new_set` names its replica set, if that must be started first."""
    # A connection from before the set exists would never offer sessions, so this one is closed.
    with connect(port) as client:
        if new_set:
            members = [{"_id": 0, "host": f"127.0.0.1:{port}"}]
            client.admin.command("replSetInitiate", {"_id": new_set, "members": members})
        while not client.admin.command("isMaster")["ismaster"]:
            time.sleep(0.1)


@contextmanager
def start(
    folder: Path, *options: str, mongod: str = "mongod", replica_set: bool = False, port: int = 0
) -> Iterator[Server]:
    """Runs a server with its data in `folder`. A replica set's member needs the `port` that it had before."""
    is_new = not folder.exists()
    folder.mkdir(exist_ok=True)
    port = port or free_port()
    command = [mongod, f"--dbpath={folder}", "--bind_ip=127.0.0.1", f"--port={port}", "--nounixsocket", *options]
    process = subprocess.Popen(command + ["--replSet=one"] * replica_set, stdout=subprocess.DEVNULL)
    try:
        wait_for_port(port, process)
        if replica_set:
            become_primary(port, "one" if is_new else None)
        client = connect(port)
        version = tuple(client.server_info()["versionArray"][:2])
        yield Server(client, client.start_session(causal_consistency=False), port, version, process)
        # Closing would wait for a server that was killed meanwhile.
        with timeout(0.05):
            client.close()
    finally:
        process.kill()
        process.wait()
