"""A MongoDB server of the tests' own, on a socket in its folder."""

from contextlib import contextmanager

import pymongo
from servers import daemon, program


@contextmanager
def mongod(folder):
    """Gives a client of an empty server, and the server's address."""
    (folder / "data").mkdir()
    socket = str(folder / "mongo.sock")
    address = "mongodb://" + socket.replace("/", "%2F")
    command = [program("mongod"), f"--dbpath={folder / 'data'}", f"--bind_ip={socket}", "--nounixsocket"]
    client = pymongo.MongoClient(address, serverSelectionTimeoutMS=500, connect=False)
    with daemon(command, folder, lambda: client.admin.command("ping")), client:
        yield client, address
