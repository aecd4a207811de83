"""BigQuery's API as far as the real `bq` uses it here, in front of the emulator bqemulator.

The emulator runs the SQL, one statement at a time. What it lacks is respelled or skipped; zetasql analyses that.
"""

import json
import re
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow.parquet
from pyarrow import types

SKIPPED = re.compile(r"ALTER TABLE [^;]* NOT ENFORCED$|.*(TABLE_CONSTRAINTS|COLUMN_FIELD_PATHS)|\w+ TRANSACTION", re.DOTALL)
RESPELLINGS = [
    (r"\s*, PRIMARY KEY \(.*\) NOT ENFORCED", ""),
    (r" OPTIONS \(description = '(\\.|[^'\\])*'\)", ""),
    (r"(?s)^(CREATE TABLE \S+) \(\n.*?\n\)[^\n]*? AS SELECT", r"\1 AS SELECT"),
    (r"^(CREATE TABLE \S+) COPY ", r"\1 AS SELECT * FROM "),
    (r"@@dataset_project_id", "'test'"),
    (r"`test`\.", ""),
]
UNQUALIFIED = re.compile(r"\b(TABLE|EXISTS|INTO|FROM) (`\w+`(?!\.))")


def post(api, path, body):
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{api}/bigquery/v2/projects/test/{path}", json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            answer = json.load(response)
    except urllib.error.HTTPError as error:
        raise RuntimeError(error.read().decode()) from None
    if problem := answer.get("errors") or answer.get("status", {}).get("errorResult"):
        raise RuntimeError(problem)
    return answer


def query(api, dataset, sql):
    sql = UNQUALIFIED.sub(lambda name: f"{name[1]} `{dataset}`.{name[2]}", sql)
    options = {"useLegacySql": False, "formatOptions": {"useInt64Timestamp": True}}
    return post(api, "queries", {"query": sql, **options})


def inferred(ty):
    """The type that BigQuery documents for a Parquet column, under the options that load.sh passes."""
    if types.is_list(ty):
        return f"ARRAY<{inferred(ty.value_type)}>"
    if types.is_struct(ty):
        return f"STRUCT<{fields(ty)}>"
    if types.is_decimal(ty):
        return "NUMERIC" if ty.scale <= 9 and ty.precision - ty.scale <= 29 else "BIGNUMERIC"
    names = {"int32": "INT64", "int64": "INT64", "double": "FLOAT64", "bool": "BOOL", "string": "STRING"}
    return {**names, "binary": "BYTES", "timestamp[us, tz=UTC]": "TIMESTAMP"}[str(ty)]


def fields(struct):
    return ", ".join(f"`{field.name}` {inferred(field.type)}" for field in struct)


def create_from_file(table, file):
    """What a load job does first, and the emulator does not."""
    name = ".".join(f"`{part}`" for part in table.split("."))
    return f"CREATE TABLE IF NOT EXISTS {name} ({fields(pyarrow.parquet.read_schema(file))})"


class Api(HTTPServer):
    """Keeps each job's configuration in `jobs`. A table in `guarded` has a row access policy."""

    def __init__(self, emulator, folder, discovery):
        super().__init__(("127.0.0.1", 0), Handler)
        self.emulator, self.folder, self.url = emulator, folder, f"http://127.0.0.1:{self.server_port}"
        self.discovery = json.loads(discovery.read_text()) | {"rootUrl": f"{self.url}/", "baseUrl": f"{self.url}/"}
        self.jobs, self.results, self.guarded = {}, {}, set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def run_script(self, configuration):
        dataset, result = configuration["defaultDataset"]["datasetId"], {}
        for statement in filter(None, map(str.strip, configuration["query"].split(";\n"))):
            if not SKIPPED.match(statement):
                for pattern, replacement in RESPELLINGS:
                    statement = re.sub(pattern, replacement, statement)
                result = query(self.emulator, dataset, statement.replace("@@dataset_id", f"'{dataset}'"))
        return result

    def run_load(self, configuration, file):
        table = configuration["destinationTable"]
        query(self.emulator, table["datasetId"], create_from_file(table["tableId"], file))
        load = {"sourceUris": [f"file://{file}"], "sourceFormat": "PARQUET", "destinationTable": table}
        post(self.emulator, "jobs", {"configuration": {"load": load}})

    def run(self, job, upload=None):
        name, configuration = job["jobReference"]["jobId"], job["configuration"]
        job |= {"status": {"state": "DONE"}, "statistics": {"query": {"statementType": "SELECT"}}}
        self.jobs[name] = job
        try:
            if "query" in configuration:
                self.results[name] = self.run_script(configuration["query"])
            for uri in configuration.get("load", {}).get("sourceUris", []):
                for file in self.folder.glob(uri.removeprefix("gs://")):
                    self.run_load(configuration["load"], file)
            if upload:
                (self.folder / name).write_bytes(upload)
                self.run_load(configuration["load"], self.folder / name)
        except RuntimeError as error:
            problem = {"reason": "invalidQuery", "message": str(error)}
            job["status"] |= {"errorResult": problem, "errors": [problem]}
        return job


class Handler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, content, **headers):
        text = json.dumps(content).encode()
        self.send_response(200)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        *_, parent, name = self.path.split("?")[0].split("/")
        if parent == "jobs":
            self.answer(self.server.jobs[name])
        elif parent == "queries":
            result = {"schema": {"fields": []}, "totalRows": "0"} | self.server.results[name]
            self.answer(result | {"jobComplete": True, "jobReference": self.server.jobs[name]["jobReference"]})
        elif name == "rowAccessPolicies":
            policy = {"rowAccessPolicyReference": {"policyId": "mine"}, "filterPredicate": "FALSE"}
            policy["rowAccessPolicyReference"] |= {"projectId": "test", "datasetId": "any", "tableId": parent}
            self.answer({"rowAccessPolicies": [policy] if parent in self.server.guarded else []})
        else:
            self.answer(self.server.discovery)

    def do_POST(self):
        request = json.loads(self.body() or "{}")
        if ":getIamPolicy" in self.path:
            self.answer({"etag": "ACAB"})
        elif "uploadType=resumable" in self.path:
            self.server.uploading = request
            self.answer({}, Location=f"{self.server.url}/upload")
        else:
            self.answer(self.server.run(request))

    def do_PUT(self):
        self.answer(self.server.run(self.server.uploading, self.body()))

    def log_message(self, *_):
        pass
