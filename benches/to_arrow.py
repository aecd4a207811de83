#!/usr/bin/env python3
"""Time one reading of a .bson file into pyarrow tables in memory, and print the seconds and the peak MiB as JSON.

unbson gives all of the collection's tables, and PyMongoArrow one nested table. `stream` keeps no batch. Imports are not
counted.
"""

import argparse
import json
import re
import time
from pathlib import Path

import pyarrow
import unbson
from pymongoarrow.context import PyMongoArrowContext


def with_unbson(path: Path) -> object:
    return [pyarrow.table(table) for table in unbson.open(path).read(path.stem).values()]


def with_pymongoarrow(path: Path) -> object:
    context = PyMongoArrowContext(None)
    context.process_bson_stream(path.read_bytes())
    return context.finish()


def stream(path: Path) -> object:
    return sum(batch.num_rows for batch in pyarrow.RecordBatchReader.from_stream(unbson.open(path)[path.stem]))


READERS = {"unbson": with_unbson, "pymongoarrow": with_pymongoarrow, "stream": stream}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    start = time.perf_counter()
    result = READERS[args.reader](args.file)
    seconds = time.perf_counter() - start
    del result
    peak_kib = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    print(json.dumps({"seconds": seconds, "peak_mib": peak_kib / 1024}))


if __name__ == "__main__":
    main()
