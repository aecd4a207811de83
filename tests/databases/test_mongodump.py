"""From a real MongoDB server, through mongodump, to a join in SQL."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from bson import Decimal128
from mongo import mongod
from servers import program, run


def items(number):
    return [{"sku": f"sku-{number}-{line}", "price": Decimal128(f"{line}.25")} for line in range(number % 4)]


@pytest.fixture(scope="module")
def fresh_dump(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mongo")
    with mongod(folder) as (client, address):
        placed = datetime(2024, 2, 29, tzinfo=UTC)
        client.store.orders.insert_many({"orderNumber": n, "placedAt": placed, "items": items(n)} for n in range(500))
        run(program("mongodump"), f"--uri={address}", f"--out={folder / 'dump'}")
    return folder / "dump"


@pytest.mark.parametrize("target", ["duckdb", "postgres"])
def test_a_fresh_dump_answers_a_join_of_parent_and_child(convert, fresh_dump, database, target):
    convert(fresh_dump, target).load(database)
    rows = database.rows(
        "SELECT o.order_number, i.position, i.sku, i.price FROM orders o "
        "JOIN orders_items i ON i.orders_id = o._id ORDER BY 1, 2"
    )
    lines = ((n, position, item) for n in range(500) for position, item in enumerate(items(n)))
    assert rows == [(n, position, item["sku"], Decimal(str(item["price"]))) for n, position, item in lines]
