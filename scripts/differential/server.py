"""A throwaway mongod on loopback, and the MongoDB tools aimed at it."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pymongo import MongoClient
from pymongo.client_session import ClientSession

Document = dict[str, Any]


@dataclass
class Server:
    client: MongoClient[Document]
    # For transactions that are numbered by hand.
    session: ClientSession
    port: int
    version: tuple[int, ...]

    def command(self, tool: str, *arguments: str) -> list[str]:
        return [tool, "--host=127.0.0.1", f"--port={self.port}", *arguments]

    def run(self, tool: str, *arguments: str) -> None:
        subprocess.run(self.command(tool, *arguments), check=True, capture_output=True, text=True)


def connect(port: int) -> MongoClient[Document]:
    return MongoClient("127.0.0.1", port, directConnection=True, w=1, datetime_conversion="DATETIME_MS")


@contextmanager
def start(folder: Path, *options: str, mongod: str = "mongod", replica_set: bool = False) -> Iterator[Server]:
    """Runs a server with its data in the new `folder`."""
    folder.mkdir()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [mongod, f"--dbpath={folder}", "--bind_ip=127.0.0.1", f"--port={port}", "--nounixsocket", *options]
    process = subprocess.Popen(command + ["--replSet=one"] * replica_set, stdout=subprocess.DEVNULL)
    try:
        if replica_set:
            # A connection from before the set exists would never offer sessions.
            with connect(port) as client:
                members = [{"_id": 0, "host": f"127.0.0.1:{port}"}]
                client.admin.command("replSetInitiate", {"_id": "one", "members": members})
                while not client.admin.command("isMaster")["ismaster"]:
                    time.sleep(0.1)
        with connect(port) as client:
            yield Server(
                client,
                client.start_session(causal_consistency=False),
                port,
                tuple(client.server_info()["versionArray"][:2]),
            )
    finally:
        process.kill()
        process.wait()
