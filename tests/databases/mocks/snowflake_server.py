"""Serves fakesnow on a port of loopback, for the real `snow`. What fakesnow lacks is respelled or skipped."""

import re
import sys

import fakesnow.server
import uvicorn
from fakesnow.cursor import FakeSnowflakeCursor

NOTHING = "SELECT 1 WHERE FALSE"
# Its engine cannot add a foreign key, and it has neither session settings nor grants and policies.
SKIPPED = re.compile(
    r"\s*(ALTER SESSION|ALTER TABLE .* FOREIGN KEY|SELECT .*(REFERENTIAL_CONSTRAINTS|TABLE_PRIVILEGES|GET_DDL))", re.DOTALL
)
RESPELLINGS = [
    (r"CREATE TEMPORARY (TABLE|STAGE)", r"CREATE OR REPLACE \1"),
    (r"\s*, PRIMARY KEY \(.*\)", ""),
    (r" COPY GRANTS AS", " AS"),
    (r"DATETIME_PRECISION", "NULL"),
]
execute = FakeSnowflakeCursor.execute
parse_one = fakesnow.server.parse_one


def respelled(sql):
    if SKIPPED.match(sql):
        return NOTHING
    for pattern, replacement in RESPELLINGS:
        sql = re.sub(pattern, replacement, sql)
    return sql


def execute_respelled(cursor, sql, *arguments, **options):
    sql = respelled(sql)
    if overwrite := re.match(r"\s*INSERT OVERWRITE INTO (\S+) (.*)", sql, re.DOTALL):
        execute(cursor, f"DELETE FROM {overwrite[1]}")
        sql = f"INSERT INTO {overwrite[1]} {overwrite[2]}"
    result = execute(cursor, sql, *arguments, **options)
    # As in Snowflake, a new schema becomes the current one.
    if created := re.match(r"\s*CREATE SCHEMA IF NOT EXISTS (.*)", sql):
        result = execute(cursor, f"USE SCHEMA {created[1]}")
    return result


FakeSnowflakeCursor.execute = execute_respelled
fakesnow.server.parse_one = lambda sql: parse_one(respelled(sql))
uvicorn.run(fakesnow.server.app, port=int(sys.argv[1]), log_level="warning")
