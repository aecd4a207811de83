"""A dump of an old shop with three tenants: several collections that refer to each other, and whose shapes have drifted.

Unlike the workloads, it has dates and amounts in several spellings, events of several shapes, threads and JSON in text.
"""

import json
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import bson
from bson import Decimal128, ObjectId
from workloads import Document, Fake

# Each tenant's share of the dump.
TENANTS = {"tenant_north": 0.7, "tenant_south": 0.25, "tenant_west": 0.05}


class Shop:
    """Writes one tenant's documents. The first third of each collection has the old spellings."""

    def __init__(self, seed: int) -> None:
        self.fake = Fake(seed)
        self.random = self.fake.r
        self.written: dict[str, list[Document]] = {}
        self.is_old = True

    def any(self, collection: str) -> Document:
        return self.random.choice(self.written[collection])

    def time(self, n: int) -> object:
        time = self.fake.time(n)
        return self.random.choice([f"{time:%Y-%m-%dT%H:%M:%S}Z", f"{time:%Y-%m-%d %H:%M:%S}"]) if self.is_old else time

    def money(self) -> object:
        amount = self.fake.money()
        return self.random.choice([f"{amount:.2f}", amount]) if self.is_old else Decimal128(Decimal(f"{amount:.2f}"))

    def address(self) -> Document:
        point = [round(self.random.uniform(-60, 60), 5) for _ in range(2)]
        return {"street": self.fake.text(2, 3), "city": self.fake.pick(50), "geo": {"type": "Point", "coordinates": point}}

    def users(self, n: int) -> Document:
        first, last = self.fake.pick(200), self.fake.pick(900)
        return {
            "email": f"{first}.{n}@example.com", "phone": f"+1555{self.random.randrange(10**7):07}",
            "name": f"{first} {last}" if self.is_old else {"first": first, "last": last},
            "active": self.random.choice(["true", 0, True]) if self.is_old else True, "createdAt": self.time(n),
            "addresses": [self.address() for _ in range(self.random.randrange(3))],
        }

    def products(self, n: int) -> Document:
        titles = {language: self.fake.text(2, 4) for language in self.random.sample(["en", "de", "fr", "ja"], 2)}
        return {"sku": f"SKU-{n:05}", "title": titles, "price": self.money(), "tags": self.fake.text(1, 3).split()}

    def orders(self, n: int) -> Document:
        user = self.any("users")
        items = [
            {"product": self.any("products")["_id"], "quantity": self.random.randint(1, 3), "price": self.money()}
            for _ in range(self.random.randint(1, 4))
        ]
        return {
            "user": str(user["_id"]) if self.is_old else user["_id"], "email": user["email"], "items": items,
            "total": self.money(), "address": self.address(), "createdAt": self.time(n),
            "metadata": json.dumps({"source": self.fake.pick(4), "receiptTo": user["email"]}),
        }

    def events(self, n: int) -> Document:
        payloads: dict[str, Document] = {
            "view": {"url": f"/p/{self.random.randrange(999)}", "duration": self.random.randrange(9000)},
            "search": {"query": self.fake.text(1, 3), "filters": {"tags": self.fake.text(1, 3).split()}},
            "refund": {"orderId": self.any("orders")["_id"], "amount": self.fake.money()},
            "setting": {"value": self.random.choice(["dark", 5, True, {"size": 1}])},
        }
        kind = self.random.choice(list(payloads))
        return {"type": kind, "userId": self.any("users")["_id"], "at": self.fake.time(n), "payload": payloads[kind]}

    def reviews(self, n: int, depth: int = 0) -> Document:
        replies = [self.reviews(n, depth + 1) for _ in range(self.random.choice([0, 0, 1, 2]) if depth < 8 else 0)]
        return {"author": self.any("users")["_id"], "body": self.fake.text(5, 30), "replies": replies}

    def audits(self, n: int) -> Document:
        entity = self.random.choice(["users", "orders"])
        return {"entity": entity, "at": self.fake.time(n), "before": self.any(entity), "after": self.any(entity)}

    def write(self, folder: Path, megabytes: float) -> None:
        shares: dict[Callable[[int], Document], float] = {
            self.users: 0.08, self.products: 0.02, self.orders: 0.45, self.events: 0.25, self.reviews: 0.05, self.audits: 0.15,
        }
        folder.mkdir(parents=True)
        for shape, share in shares.items():
            documents = self.written[shape.__name__] = []
            size = share * megabytes * 10**6
            with open(folder / f"{shape.__name__}.bson", "wb") as file:
                while file.tell() < size:
                    self.is_old = file.tell() < size / 3
                    key = ObjectId((1_704_067_200 + len(documents)).to_bytes(4) + self.random.randbytes(8))
                    documents.append({"_id": key, **shape(len(documents))})
                    file.write(bson.encode(documents[-1]))


def write(folder: Path, megabytes: float) -> None:
    """The folder appears only once it is whole."""
    partial = folder.with_suffix(".partial")
    for seed, (tenant, share) in enumerate(TENANTS.items()):
        Shop(seed).write(partial / tenant, share * megabytes)
    partial.rename(folder)
