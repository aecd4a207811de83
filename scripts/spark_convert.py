"""Runs `unbson convert` on an Apache Spark cluster.

    spark-submit spark_convert.py --parts 400 --work /shared/work -- /shared/dump -o /shared/out -t postgres

All that follows `--` goes to each step of unbson. Spark only schedules and retries the steps: no data passes
through it. Every executor needs the binary, and must see the input, the work folder and OUT at the same paths.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass

from pyspark import SparkContext
from pyspark.sql import SparkSession

DONE, FAILED, WRONG_USAGE, NEEDS_ATTENTION = 0, 1, 2, 3
# Marks unbson's own message in the stack trace with which Spark reports a task's last failure.
MARK = "--- unbson ---"


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


class StepFailed(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def run_task(command: list[str]) -> Outcome:
    """Runs on an executor. Raising makes Spark try again, which is of no use after wrong usage."""
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode not in (DONE, WRONG_USAGE, NEEDS_ATTENTION):
        cause = done.stderr.strip() or f"unbson ended with status {done.returncode}"
        raise RuntimeError(f"{MARK}{cause}{MARK}")
    return Outcome(done.returncode, done.stdout, done.stderr)


@dataclass
class Job:
    spark: SparkContext
    unbson: str
    work: str
    parts: int
    arguments: list[str]

    def run(self) -> Outcome:
        # Under `--duplicates first`, the first round only finds the duplicates.
        while True:
            self.for_each_part("profile")
            as_json = [] if "--json" in self.arguments else ["--json"]
            if json.loads(self.once("merge-profiles", *as_json).stdout)["next"] == "convert":
                break
        self.for_each_part("convert")
        return self.once("merge-parts")

    def for_each_part(self, step: str) -> None:
        self.stage(step, [["--part", f"{number}/{self.parts}"] for number in range(1, self.parts + 1)])

    def once(self, step: str, *options: str) -> Outcome:
        """A merge is a task too, since the driver need not see the shared storage."""
        return self.stage(step, [list(options)])[0]

    def stage(self, step: str, tasks: list[list[str]]) -> list[Outcome]:
        # Left alone, each task would take all the cores of its machine.
        has_threads = any(argument.partition("=")[0] == "--threads" for argument in self.arguments)
        threads = [] if has_threads else ["--threads", self.spark.getConf().get("spark.task.cpus", "1")]
        commands = [[self.unbson, step, "--work", self.work, *threads, *own, *self.arguments] for own in tasks]
        self.spark.setJobDescription(f"unbson {step}")
        try:
            outcomes = self.spark.parallelize(commands, len(commands)).map(run_task).collect()
        except Exception as error:  # Its class depends on the version of Spark.
            _, marked, rest = str(error).partition(MARK)
            if not marked:
                raise
            raise StepFailed(FAILED, rest.partition(MARK)[0]) from None
        for outcome in outcomes:
            if outcome.status == WRONG_USAGE:
                raise StepFailed(WRONG_USAGE, outcome.stderr.strip())
        return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", type=int, required=True, help="the number of tasks in each pass")
    parser.add_argument("--work", required=True, help="a folder on shared storage; name it again to resume")
    parser.add_argument("--unbson", default="unbson", help="the binary, as the executors find it")
    parser.add_argument("arguments", nargs="+", metavar="ARGUMENT", help="those of `unbson convert`")
    options = parser.parse_args()
    if options.parts < 1:
        parser.error("--parts must be 1 or more")

    with SparkSession.builder.appName("unbson").getOrCreate() as session:
        job = Job(session.sparkContext, options.unbson, options.work, options.parts, options.arguments)
        try:
            outcome = job.run()
        except StepFailed as failure:
            print(failure, file=sys.stderr)
            return failure.status
    print(outcome.stdout, end="")
    return outcome.status


if __name__ == "__main__":
    sys.exit(main())
