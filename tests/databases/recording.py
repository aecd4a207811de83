"""Runs a load.sh with clients that only record their calls."""

import json
import os

from servers import stand_in

CLIENTS = ["aws", "bq", "clickhouse", "duckdb", "mariadb", "mysql", "psql", "snow", "sqlcmd"]
VARIABLES = {"UNBSON_S3": "s3://bucket/in/", "UNBSON_IAM_ROLE": "arn:aws:iam::1:role/r", "UNBSON_SERVER_OUT": "C:/it's"}


class Recorder:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for client in CLIENTS:
            stand_in(folder, client, "recorder.py", client)

    def run(self, output, *arguments, **variables):
        """The finished script, and the calls that it made."""
        log = self.folder / "calls"
        log.write_text("")
        env = {"PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}", "CALLS": str(log), **VARIABLES, **variables}
        done = output.run(*arguments, env=env, cwd=self.folder)
        return done, [json.loads(line) for line in log.read_text().splitlines()]

    def calls(self, output, *arguments):
        done, calls = self.run(output, *arguments)
        assert done.returncode == 0, done.stderr
        return calls
