"""Random writes of every kind that an oplog records."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any

from bson import Int64
from measurements import measurements
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError, OperationFailure, WriteError
from server import Document, Server

DATABASES = ["live", "side"]
STEADY = ["first", "second", "third"]
PASSING = ["p", "q"]
# A cursor's first batch has 101 documents. Writes after it can put one document in a dump twice.
IDS = 150
KEPT_IDS = 20
KEYS = ["a", "b", "c", "0", "1", "3"]
SERIES_OPTIONS = {"timeField": "t", "metaField": "m"}


class Writer:
    def __init__(self, server: Server, random: Random, *, restorable: bool) -> None:
        """`restorable` avoids what mongorestore fails on: an update of a document that was deleted before the dump
        came to it, and one of a bucket that the dump caught later."""
        self.server, self.random, self.restorable = server, random, restorable
        self.live, self.side = (server.client[name] for name in DATABASES)
        self.measurements = measurements(random)
        self.has_series = server.version >= (5, 0)
        self.transaction = Int64()
        self.prepared: Document | None = None
        self.writes: dict[Callable[[], object], float] = {
            self.insert: 3,
            self.reinsert: 3,
            self.delete: 1,
            self.replace: 1,
            self.update: 14,
            self.transact: 1,
            self.change_collections: 0.3,
            self.change_series: 2 * self.has_series,
        }

    def fill(self) -> None:
        for name in [*STEADY, "ledger"]:
            self.live[name].insert_many(self.document(self.id(number)) for number in range(IDS))
        if self.has_series:
            for name in ["readings", "quiet"]:
                series = self.live.create_collection(name, timeseries=SERIES_OPTIONS)
                source = self.measurements if name == "readings" else measurements(self.random)
                for _ in range(3):
                    series.insert_many(islice(source, self.random.choice([1, 40, 600])))
        for _ in range(0 if self.restorable else 100):
            self.write()

    def write(self) -> None:
        # Many random updates do not fit their documents.
        with suppress(WriteError, BulkWriteError):
            self.random.choices(list(self.writes), list(self.writes.values()))[0]()

    def id(self, number: int | None = None) -> Any:
        if number is None:
            number = self.random.randrange(self.random.choice([6, 6, KEPT_IDS if self.restorable else IDS + 20]))
        return [number, float(number), Int64(number)][self.random.randrange(3)] if number % 3 else {"k": str(number)}

    def id_to_delete(self) -> Any:
        return self.id(self.random.randrange(KEPT_IDS, IDS) if self.restorable or self.random.random() < 0.5 else None)

    def value(self, depth: int = 0) -> Any:
        kind = self.random.randrange(4 if depth > 2 else 8)
        if kind < 4:
            # A server logs a diff only where it is shorter than the document.
            return [self.random.randrange(9), self.random.random(), None, "x" * self.random.randrange(60)][kind]
        members = {key: self.value(depth + 1) for key in self.random.sample(KEYS, self.random.randrange(5))}
        return members if kind < 6 else list(members.values())

    def document(self, id: Any) -> Document:
        return {"_id": id, **{key: self.value() for key in self.random.sample(KEYS, 4)}, "pad": "p" * 300}

    def collection(self) -> Collection[Document]:
        if self.random.random() < 0.15:
            return self.random.choice([self.live, self.side])[self.random.choice(PASSING)]
        return self.live[self.random.choice(STEADY)]

    def change(self) -> Any:
        random = self.random
        path, other = (".".join(random.choices(KEYS, k=random.randint(1, 3))) for _ in range(2))
        return random.choice(
            [
                {"$set": {path: self.value(1), other: self.value(1)}},
                {"$set": {path: self.value(1)}, "$unset": {other: 1}},
                {"$unset": {path: 1}},
                {"$inc": {path: 1}},
                {"$push": {path: self.value(1)}},
                {"$pop": {path: random.choice([1, -1])}},
                {"$rename": {path: other}},
                [{"$set": {path[0]: {"$literal": self.value()}}}, {"$unset": other[0]}],
                [{"$set": {"a": {"$cond": [{"$isArray": "$a"}, {"$slice": ["$a", 2]}, "$b"]}}}],
            ]
        )

    def insert(self) -> None:
        documents = [self.document(self.id(self.random.randrange(IDS + 50))) for _ in range(self.random.choice([1, 8]))]
        self.collection().insert_many(documents, ordered=False)

    def reinsert(self) -> None:
        collection, id = self.collection(), self.id_to_delete()
        collection.delete_one({"_id": id})
        collection.insert_one(self.document(id))

    def delete(self) -> None:
        self.collection().delete_many(
            {"_id": {"$in": [self.id_to_delete() for _ in range(self.random.choice([1, 5]))]}}
        )

    def replace(self) -> None:
        id = self.id()
        self.collection().replace_one({"_id": id}, self.document(id), upsert=True)

    def update(self) -> None:
        self.collection().update_many({"_id": {"$in": [self.id() for _ in range(3)]}}, self.change())

    def transact(self) -> None:
        """Ends a prepared transaction, or else runs a new one, which can stay prepared for a while."""
        if self.prepared:
            self.end_transaction()
            return
        self.transaction = Int64(time.time_ns())
        for step in range(self.random.randint(1, 7)):
            id = self.id()
            change = self.random.choice([{"$inc": {"n": 1}}, self.document(id)])
            command: Document = {"update": "ledger", "updates": [{"q": {"_id": id}, "u": change, "upsert": True}]}
            if self.random.random() < 0.2:
                command = {"delete": "ledger", "deletes": [{"q": {"_id": self.id_to_delete()}, "limit": 1}]}
            self.in_transaction("live", command | ({} if step else {"startTransaction": True}))
        if self.random.random() < 0.5:
            reply = self.in_transaction("admin", {"prepareTransaction": 1, "writeConcern": {"w": "majority"}})
            self.prepared = {"commitTimestamp": reply["prepareTimestamp"]}
        else:
            self.end_transaction()

    def end_transaction(self) -> None:
        commit = {"commitTransaction": 1, **(self.prepared or {})}
        self.in_transaction("admin", commit if self.random.random() < 0.7 else {"abortTransaction": 1})
        self.prepared = None

    def in_transaction(self, database: str, command: Document) -> Document:
        command = command | {"txnNumber": self.transaction, "autocommit": False}
        return self.server.client[database].command(command, session=self.server.session)

    def change_collections(self) -> None:
        name = self.random.choice(PASSING)
        changes: list[Callable[[], object]] = [
            lambda: self.side[name].drop(),
            lambda: self.side[name].create_index(self.random.choice(KEYS)),
            lambda: self.server.client.drop_database(self.side),
        ]
        # These would wait for a prepared transaction.
        if not self.prepared:
            self.random.choice(changes)()

    def change_series(self) -> None:
        readings = self.live["late" if self.restorable else "readings"]
        if not self.live.list_collection_names(filter={"name": readings.name}):
            self.live.create_collection(readings.name, timeseries=SERIES_OPTIONS)
        kind = self.random.random()
        if kind < 0.9:
            readings.insert_many(islice(self.measurements, self.random.choice([1, 1, 30, 200])))
        elif kind < 0.95:
            readings.update_many({"m": 1}, {"$set": {"m": "moved"}})
        else:
            readings.delete_many({"m": "north"})

    def rename(self) -> None:
        source, target = self.random.sample(STEADY + PASSING, 2)
        with suppress(OperationFailure):
            if self.random.random() < 0.5:
                self.live[source].rename(target, dropTarget=True)
            else:
                self.live[source].aggregate([{"$limit": 20}, {"$out": target}])

    def settle(self) -> None:
        if self.prepared:
            self.end_transaction()
