"""Stands in for `aws` and `psql`: keeps uploads in the folder $BUCKET, and runs Redshift's script in PostgreSQL.

Only Redshift's own syntax is respelled, so this shows that the transaction, the conversions and the checks work.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

real_psql, name, *arguments = sys.argv[1:]


def local(url):
    return Path(os.environ["BUCKET"], url.removeprefix("s3://"))


def copy(statement):
    s3 = next(argument for argument in arguments if argument.startswith("--variable=s3=")).split("=", 2)[2]
    entries = json.loads(local(s3 + statement[1]).read_text())["entries"]
    options = r"(FORMAT csv, HEADER true, NULL E'\\N')"
    return "".join(f"COPY {statement[2]} FROM '{local(entry['url'])}' WITH {options};\n" for entry in entries)


if name == "aws" and arguments[1] == "cp":
    shutil.copytree(arguments[-2], local(arguments[-1]), copy_function=shutil.copyfile)
elif name == "aws":
    shutil.rmtree(local(arguments[-1]))
else:
    sql = re.sub(r"(?m)^\\set manifest :s3 '(.*)'\nCOPY (.*) FROM :'manifest' .* AS CSV .*;\n", copy, sys.stdin.read())
    sql = re.sub(r"(?m)^\) DISTKEY .*;$", ");", sql)
    sql = re.sub(r'" VARBYTE\(\d+\)', '" TEXT', sql).replace('" SUPER', '" JSONB')
    sql = re.sub(r"(?m)^  JSON_PARSE\((.*)\)", r"  CAST(\1 AS JSONB)", sql)
    sql = re.sub(r"SET enable_case_sensitive_super_attribute .*", "SET standard_conforming_strings = off;", sql)
    sql = re.sub(r"DATEDIFF\(ms, TIMESTAMP 'epoch', (CAST\(.*? AS TIMESTAMP\))\)", r"(EXTRACT(EPOCH FROM \1) * 1000)", sql)
    sql = "SET escape_string_warning = off;\n" + sql
    sys.exit(subprocess.run([real_psql, *arguments], input=sql, text=True, check=False).returncode)
