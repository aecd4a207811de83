"""A small shop that changes at random from night to night."""

import random

import documents
from bson import DatetimeMS, ObjectId


class Shop:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.serial = 0
        self.fields = []
        self.customers = [self.customer(f"c{n}") for n in range(12)]
        self.orders = [self.order(self.next_id()) for _ in range(30)]
        self.log = [{"line": n, "tags": [n]} for n in range(3)]
        self.more = {}

    def next_id(self):
        self.serial += 1
        return ObjectId(self.serial.to_bytes(12))

    def customer(self, key):
        return {"_id": key, "name": f"name {self.random.randrange(1000)}", "score": self.random.randrange(100)}

    def order(self, key):
        item = lambda: {"sku": self.random.choice(["pen", "ink", 'a "b", é']), "sizes": [1, self.random.randrange(9)]}
        order = {
            "_id": key,
            "customerId": self.random.choice(self.customers)["_id"],
            "placed": DatetimeMS(1_700_000_000_000 + self.random.randrange(10**9)),
            "items": [item() for _ in range(self.random.randint(1, 3))],
        }
        return order | {name: value for name, value in self.fields if self.random.random() < 0.8}

    def pass_a_day(self):
        """Inserts, updates and deletes, and one change of shape."""
        name = f"field{self.serial}"
        match self.random.randrange(7):
            case 0 | 1:
                self.fields.append((name, self.random.choice(["text", 1.5, True, b"\0\1"])))
            case 2:
                self.fields.append((name, [{"note": "new table"}]))
            case 3:
                self.customers.append(self.customer(name) | {"score": 0.5})
            case 4:
                self.orders.append(self.order(self.next_id()) | {"items": []})
            case 5:
                self.more[name] = [{"_id": 1, "parts": [1, 2]}]
            case 6:
                self.log.insert(0, {"line": self.serial, "tags": [1, 2]})
        sometimes = lambda: self.random.random() < 0.15
        self.customers = [self.customer(it["_id"]) if sometimes() else it for it in self.customers]
        self.orders = [self.order(it["_id"]) if sometimes() else it for it in self.orders if not sometimes()]
        self.orders += [self.order(self.next_id()) for _ in range(self.random.randint(2, 5))]
        # A customer leaves with their orders, or else leaves orphans.
        gone = self.customers.pop(self.random.randrange(len(self.customers)))
        if self.random.random() < 0.7:
            self.orders = [it for it in self.orders if it["customerId"] != gone["_id"]]

    def dump(self, folder):
        documents.write(folder, customers=self.customers, orders=self.orders, log=self.log, **self.more)
        return folder
