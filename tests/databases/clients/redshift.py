"""Stands in for `aws`, and between `psql` and PostgreSQL: keeps uploads in the folder $BUCKET, and respells Redshift.

Only Redshift's own syntax is respelled, so this shows that the transaction, the conversions and the checks work.
"""

import contextlib
import os
import re
import shutil
import sys
from pathlib import Path

real_psql, name, *arguments = sys.argv[1:]

RESPELLINGS = [
    (r"^\) DISTKEY .*;$", ");"),
    (r'" VARBYTE\(\d+\)', '" TEXT'),
    (r'" SUPER', '" JSONB'),
    (r"^  JSON_PARSE\((.*)\)", r"  CAST(\1 AS JSONB)"),
    *(
        (rf"DATEDIFF\({unit}, TIMESTAMP 'epoch', (CAST\(.*? AS TIMESTAMP\))\)", rf"ROUND(EXTRACT(EPOCH FROM \1) {factor})")
        for unit, factor in [("day", "/ 86400"), ("ms", "* 1000"), ("microsecond", "* 1000000")]
    ),
    (r"SET enable_case_sensitive_super.*", "SET standard_conforming_strings = off; SET escape_string_warning = off;"),
    (r"svv_rls_relation", "(SELECT 'public' relschema, relname, relrowsecurity is_rls_on FROM pg_class) AS t"),
    (r"svv_attached_masking_policy", "(SELECT '' schema_name, '' table_name, '' policy_name WHERE false) AS t"),
]


def local(url):
    return Path(os.environ["BUCKET"], url.removeprefix("s3://"))


def respelled(lines):
    for line in lines:
        if line == "COPY unbson_raw FROM\n":
            prefix, options = local(next(lines).strip().strip("'")), next(lines)
            assert options.startswith("IAM_ROLE :role FORMAT AS CSV")
            for file in sorted(prefix.parent.glob(f"{prefix.name}*")):
                yield f"COPY unbson_raw FROM '{file}' WITH (FORMAT csv, HEADER true, NULL E'\\\\N');\n"
            continue
        for pattern, replacement in RESPELLINGS:
            line = re.sub(pattern, replacement, line)
        yield line


if name == "aws" and arguments[1] == "cp":
    shutil.copytree(arguments[-2], local(arguments[-1]), copy_function=shutil.copyfile)
elif name == "aws":
    shutil.rmtree(local(arguments[-1]))
else:
    read_end, write_end = os.pipe()
    if os.fork():
        os.dup2(read_end, 0)
        os.execv(real_psql, [real_psql, *arguments])
    os.close(1)
    os.close(read_end)
    with contextlib.suppress(BrokenPipeError), open(write_end, "w", buffering=1) as to_psql:
        to_psql.writelines(respelled(iter(sys.stdin)))
