"""A column's name, typed without quotes, gives the column or an error, and never another value."""

from contextlib import suppress

import documents

WORDS = """
    user current_user session_user system_user current_role current_schema current_catalog current_date current_time
    current_timestamp localtime localtimestamp utc_date utc_time utc_timestamp sysdate now today pi database version
    null true false unknown inf infinity nan
""".split()  # noqa: SIM905 - a list would take a line for each word


def test_no_column_has_a_name_that_the_database_evaluates(convert, tmp_path, database, target):
    output = convert(documents.write(tmp_path / "in", t=[{"_id": 1} | dict.fromkeys(WORDS, 42)]), target)
    output.load(database)
    answers = {}
    for column in output.table("t")["columns"][1:]:
        # Each driver has exceptions of its own.
        with suppress(Exception):
            answers[column["name"]] = database.rows(f"SELECT {column['name']} FROM t")[0][0]
    assert len(answers) > 20
    assert {name: answer for name, answer in answers.items() if str(answer) != "42"} == {}
