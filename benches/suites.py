#!/usr/bin/env python3
"""Time unbson beside its peers, and along each of its own paths. Prints Markdown tables.

Suites: peers (every workload, as BSON and JSON), gzip (the same, compressed), paths (formats, layouts, commands, threads,
small inputs), shop (a dump of many collections), arrow (the stream, and the parquet crate's writer on it), cat (beside
bsondump, which must be on the PATH), python (the package beside PyMongoArrow) and scale (large inputs, from a cold cache).
"""

import argparse
import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import bson
import chart
import repeated
import shop
import workloads
from peers import PEERS, needs_another_run

REPOSITORY = Path(__file__).resolve().parent.parent
SLOW_PEERS = {"flatterer-tables", "dlt-tables"}
Argument = str | Path


@dataclass
class Run:
    seconds: float
    peak_mib: float
    output_mb: float
    cpu_seconds: float = 0


@dataclass
class Bench:
    unbson: Path
    data: Path
    runs: int
    megabytes: float

    @property
    def out(self) -> Path:
        return self.data / "out"

    def input(self, name: str, form: str) -> Path:
        path = self.data / f"{name}.{form}"
        if path.exists():
            return path
        if form == "archive.gz":
            repeated.write_gzipped_archive(path, self.input(name, "bson").read_bytes(), copies=1)
        elif form.endswith(".gz"):
            path.write_bytes(gzip.compress(self.input(name, form.removesuffix(".gz")).read_bytes(), repeated.GZIP_LEVEL))
        else:
            workloads.write(name, self.data, self.megabytes)
        return path

    def time(self, command: Sequence[Argument], runs: int | None = None) -> Run:
        """The median time of a whole process, start-up included, and its highest resident memory."""
        # A child of this process would count this process's memory as its own.
        measured: list[Argument] = ["time", "--format=%U %S %M", *command]
        seconds, cpu_seconds, peak_kib = [], [], 0
        for _ in range(runs or self.runs):
            if "verify" not in command:
                shutil.rmtree(self.out, ignore_errors=True)
            start = time.perf_counter()
            result = subprocess.run(measured, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
            seconds.append(time.perf_counter() - start)
            user, system, kib = result.stderr.split()[-3:]
            cpu_seconds.append(float(user) + float(system))
            peak_kib = max(peak_kib, int(kib))
        size = sum(file.stat().st_size for file in self.out.rglob("part-*"))
        return Run(statistics.median(seconds), peak_kib / 1024, size / 1e6, statistics.median(cpu_seconds))

    def convert(self, path: Path, *options: str, runs: int | None = None) -> Run:
        return self.time([self.unbson, "convert", path, "-o", self.out, *options], runs)

    def peer(self, name: str, path: Path) -> Run | None:
        """None if the peer fails on this input, or takes over two minutes."""
        command: list[Argument] = [sys.executable, REPOSITORY / "benches/peers.py", name, path, f"--runs={self.runs}"]
        try:
            result = subprocess.run(command, capture_output=True, check=True, timeout=120)
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired):
            return None
        return Run(peak_mib=0, **json.loads(result.stdout.splitlines()[-1]))


def row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles: str) -> None:
    print()
    row(titles)
    print("|---" * len(titles) + "|")


def fastest(results: dict[str, Run | None]) -> tuple[str, Run] | None:
    finished = [(name, run) for name, run in results.items() if run]
    return min(finished, key=lambda result: result[1].seconds, default=None)


def against(ours: Run, theirs: tuple[str, Run] | None) -> list[str]:
    if theirs is None:
        return ["all fail", ""]
    name, run = theirs
    return [f"{run.seconds:.2f} {name.removesuffix('-tables')}", f"{run.seconds / ours.seconds:.1f}x"]


def peers_of(form: str, args: argparse.Namespace) -> list[str]:
    names = [name for name, peer in PEERS.items() if f".{form}" in peer.reads]
    return [name for name in names if args.slow_peers or name not in SLOW_PEERS]


def peers_suite(bench: Bench, args: argparse.Namespace) -> None:
    speedups: dict[str, dict[str, float]] = {}
    for form in ("bson", "json"):
        titles = ["unbson, s", "peak MiB", "fastest with tables, s", "speed-up", "fastest nested, s", "speed-up"]
        header(form.upper(), *titles, "size / smallest peer's")
        names = peers_of(form, args)
        of_form = speedups[form.upper()] = {}
        for workload in args.workloads:
            path = bench.input(workload, form)
            path.read_bytes()
            ours = bench.convert(path)
            tables = {name: bench.peer(name, path) for name in names if name.endswith("-tables")}
            nested = {name: bench.peer(name, path) for name in names if not name.endswith("-tables")}
            sizes = [run.output_mb for run in tables.values() if run]
            size = f"{ours.output_mb / min(sizes):.2f}" if sizes else ""
            versus = against(ours, fastest(tables)) + against(ours, fastest(nested))
            row([workload, f"{ours.seconds:.2f}", f"{ours.peak_mib:.0f}", *versus, size])
            if best := fastest(tables):
                of_form[workload] = best[1].seconds / ours.seconds
        row(["geometric mean", "", "", "", f"**{statistics.geometric_mean(of_form.values()):.1f}x**", "", "", ""])
    if args.chart:
        args.chart.write_text(chart.speedups(speedups), encoding="utf-8")


def gzip_suite(bench: Bench, args: argparse.Namespace) -> None:
    """No peer reads an archive, so it is set against their time for the same documents as .bson.gz."""
    for plain_form, forms in {"bson": ["bson.gz", "archive.gz"], "json": ["json.gz"]}.items():
        titles = (title for form in forms for title in (f"{form}, s", "speed-up", "/ plain"))
        header("gzip", "fastest with tables, s", *titles)
        names = [name for name in peers_of(plain_form, args) if name.endswith("-tables")]
        speedups: dict[str, list[float]] = {form: [] for form in forms}
        slowdowns: dict[str, list[float]] = {form: [] for form in forms}
        for workload in args.workloads:
            plain, *packed = (bench.input(workload, form) for form in (plain_form, *forms))
            for path in (plain, *packed):
                path.read_bytes()
            plain_seconds = bench.convert(plain).seconds
            ours = [bench.convert(path) for path in packed]
            best = fastest({name: bench.peer(name, packed[0]) for name in names})
            cells = [workload, against(ours[0], best)[0]]
            for form, run in zip(forms, ours, strict=True):
                slowdowns[form].append(run.seconds / plain_seconds)
                speedups[form] += [best[1].seconds / run.seconds] if best else []
                cells += [f"{run.seconds:.2f}", against(run, best)[1], f"{slowdowns[form][-1]:.2f}"]
            row(cells)
        mean = statistics.geometric_mean
        means = (cell for form in forms for cell in ("", f"**{mean(speedups[form]):.1f}x**", f"{mean(slowdowns[form]):.2f}"))
        row(["geometric mean", "", *means])


def shop_suite(bench: Bench, args: argparse.Namespace) -> None:
    dump = bench.data / "shop"
    if not dump.exists():
        shop.write(dump, bench.megabytes)
    for file in dump.rglob("*.bson"):
        file.read_bytes()
    header("shop", "s", "peak MiB")
    runs = {
        "convert": bench.convert(dump),
        "verify": bench.time([bench.unbson, "verify", bench.out, dump]),
        "inspect": bench.time([bench.unbson, "inspect", dump]),
        "library": bench.time([bench.unbson.parent / "examples/convert", dump, bench.out]),
    }
    for options in (["--union", "tenant_*"], ["--track"], ["--where", "*.orders:{total: {$gt: 100}}"], ["--target", "postgres"]):
        runs[f"convert {options[0]}"] = bench.convert(dump, *options)
    for name, run in runs.items():
        row([name, f"{run.seconds:.2f}", f"{run.peak_mib:.0f}"])


def paths_suite(bench: Bench, args: argparse.Namespace) -> None:
    variants = {
        "1 thread": ["--threads", "1"],
        "CSV": ["--format", "csv"],
        "all targets": ["--target", "all"],
        "zstd": ["--compression", "zstd"],
        **{layout: ["--nested", layout] for layout in ("flatten", "json", "native")},
    }
    header("time / default's", "default, s", "verify", "inspect", "library", *variants, "CSV, by byte written")
    for workload in args.workloads:
        path = bench.input(workload, "bson")
        path.read_bytes()
        default = bench.convert(path)
        commands = [
            bench.time([bench.unbson, "verify", bench.out, path]),
            bench.time([bench.unbson, "inspect", path]),
            bench.time([bench.unbson.parent / "examples/convert", path, bench.out]),
        ]
        conversions = {title: bench.convert(path, *options) for title, options in variants.items()}
        ratios = [run.seconds / default.seconds for run in (*commands, *conversions.values())]
        csv = conversions["CSV"]
        ratios.append(csv.seconds / csv.output_mb / (default.seconds / default.output_mb))
        row([workload, f"{default.seconds:.2f}", *(f"{ratio:.2f}" for ratio in ratios)])

    many = bench.data / "many"
    if not many.exists():
        (many / "db").mkdir(parents=True)
        fake = workloads.Fake(1)
        for number in range(5000):
            documents = (bson.encode(workloads.events(fake, n)) for n in range(10))
            (many / f"db/c{number}.bson").write_bytes(b"".join(documents))
    few_files: list[Argument] = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
    header("small inputs", "ms")
    row(["the sample dump", f"{1000 * bench.convert(REPOSITORY / 'testdata/sample').seconds:.0f}"])
    limited = bench.time([*few_files, bench.unbson, "convert", many, "-o", bench.out])
    row(["5,000 collections, within 256 open files", f"{1000 * limited.seconds:.0f}"])


def arrow_suite(bench: Bench, args: argparse.Namespace) -> None:
    """ArrowWriter encodes on one thread and unbson on all, so it is their CPU time that compares."""
    header("CPU s", "convert", "stream", "stream + ArrowWriter", "/ convert", "size / ours", "stream's peak MiB")
    example = bench.unbson.parent / "examples/arrow_writer"
    for workload in args.workloads:
        path = bench.input(workload, "bson")
        path.read_bytes()
        ours = bench.convert(path)
        stream = bench.time([example, path, "--discard"])
        theirs = bench.time([example, path, bench.out])
        times = [f"{run.cpu_seconds:.2f}" for run in (ours, stream, theirs)]
        ratios = [f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}x", f"{theirs.output_mb / ours.output_mb:.2f}"]
        row([workload, *times, *ratios, f"{stream.peak_mib:.0f}"])


def cat_suite(bench: Bench, args: argparse.Namespace) -> None:
    """Output goes to /dev/null. bsondump prints canonical Extended JSON, and runs once."""
    header("s", "bsondump", "cat --format canonical", "speed-up", "cat", "no match, GB/s", "--limit 1, ms")
    speedups = []
    for workload in args.workloads:
        path = bench.input(workload, "bson")
        gigabytes = len(path.read_bytes()) / 1e9
        theirs = bench.time(["bsondump", "--quiet", path], runs=1).seconds
        canonical, relaxed, unmatched, first = (
            bench.time([bench.unbson, "cat", path, option]).seconds
            for option in ("--format=canonical", "--format=relaxed", "--where={absent: 1}", "--limit=1")
        )
        speedups.append(theirs / canonical)
        figures = [f"{theirs:.1f}", f"{canonical:.2f}", f"{speedups[-1]:.0f}x", f"{relaxed:.2f}"]
        row([workload, *figures, f"{gigabytes / unmatched:.1f}", f"{1000 * first:.0f}"])
    row(["geometric mean", "", "", f"**{statistics.geometric_mean(speedups):.0f}x**", "", "", ""])


def to_arrow(reader: str, path: Path, runs: int) -> Run:
    """The median of as many processes."""
    measured: list[Run] = []
    while needs_another_run([run.seconds for run in measured], runs):
        # Importing PyMongoArrow warns of each pyarrow class that has grown since it was built.
        python = [sys.executable, "-Wignore::RuntimeWarning"]
        output = subprocess.check_output([*python, REPOSITORY / "benches/to_arrow.py", reader, path])
        measured.append(Run(output_mb=0, **json.loads(output)))
    return sorted(measured, key=lambda run: run.seconds)[(len(measured) - 1) // 2]


def python_suite(bench: Bench, args: argparse.Namespace) -> None:
    header("s", "PyMongoArrow", "unbson", "speed-up")
    speedups = []
    for workload in args.workloads:
        path = bench.input(workload, "bson")
        path.read_bytes()
        theirs, ours = (to_arrow(reader, path, bench.runs).seconds for reader in ("pymongoarrow", "unbson"))
        speedups.append(theirs / ours)
        row([workload, f"{theirs:.2f}", f"{ours:.2f}", f"{speedups[-1]:.1f}x"])
    row(["geometric mean", "", "", f"**{statistics.geometric_mean(speedups):.1f}x**"])
    unit, large = bench.input("posts", "bson").read_bytes(), bench.data / "large.bson"
    repeated.write_plain(large, unit, round(5e9 / len(unit)))
    streamed = to_arrow("stream", large, runs=1)
    print(f"\n5 GB of posts, opened and streamed: {streamed.seconds:.1f} s, {streamed.peak_mib:.0f} MiB at the peak")
    large.unlink()


def evict(path: Path) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def scale_suite(bench: Bench, args: argparse.Namespace) -> None:
    """Each input is one workload over and over. Its keys repeat, so the check for that does its most work."""
    header("orders", "GB", "cold cache, s", "s / GB", "peak MiB", "reading it once, s", "warm cache, s")
    for form in args.forms:
        is_archive = form == "archive.gz"
        unit = bench.input("orders", "bson" if is_archive else form).read_bytes()
        path = bench.data / f"large.{form}"
        for gigabytes in args.gigabytes:
            copies = max(1, round(gigabytes * 1e9 / len(unit)))
            (repeated.write_gzipped_archive if is_archive else repeated.write_plain)(path, unit, copies)
            evict(path)
            reading = bench.time(["cat", path], runs=1)
            evict(path)
            run, size = bench.convert(path, runs=1), copies * len(unit) / 1e9
            figures = [f"{run.seconds:.1f}", f"{run.seconds / size:.2f}", f"{run.peak_mib:.0f}"]
            again = bench.convert(path, runs=1)
            row([form, f"{size:.1f}", *figures, f"{reading.seconds:.1f}", f"{again.seconds:.1f}"])
        path.unlink()


SUITES = {
    "peers": peers_suite,
    "gzip": gzip_suite,
    "paths": paths_suite,
    "shop": shop_suite,
    "arrow": arrow_suite,
    "cat": cat_suite,
    "python": python_suite,
    "scale": scale_suite,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", nargs="?", default="peers", choices=SUITES)
    parser.add_argument("--workloads", nargs="+", default=list(workloads.SHAPES), choices=workloads.SHAPES)
    parser.add_argument("--unbson", type=Path, default=REPOSITORY / "target/release/unbson")
    parser.add_argument("--data", type=Path, default=REPOSITORY / "target/bench", help="where inputs are kept")
    parser.add_argument("--mb", type=float, default=200, help="the BSON size of each new workload")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--slow-peers", action="store_true", help="also time flatterer and dlt")
    parser.add_argument("--chart", type=Path, help="write the speed-ups as an SVG")
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[3, 20], help="for scale")
    parser.add_argument("--forms", nargs="+", default=["bson", "json", "archive.gz"], help="for scale")
    args = parser.parse_args()
    bench = Bench(args.unbson.resolve(), args.data.resolve(), args.runs, args.mb)
    SUITES[args.suite](bench, args)
    shutil.rmtree(bench.out, ignore_errors=True)


if __name__ == "__main__":
    main()
