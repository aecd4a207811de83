#!/usr/bin/env python3
"""Times edits in the Schema Mapper, from the change of a control to the frame that shows the answer.

Usage: benches/mapper.py [UNBSON]. Needs playwright, and chromium on PATH.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

EDITS = 9
TIME_AN_EDIT = """async ([label, value]) => {
  const idle = async () => { while (document.body.ariaBusy === "true") await new Promise((go) => setTimeout(go)); };
  const control = document.querySelector(`[aria-label="${label}"]`);
  control.focus();
  await idle();
  const start = performance.now();
  control.value = value;
  control.dispatchEvent(control.options ? new Event("change") : new KeyboardEvent("keydown", { key: "Enter" }));
  await idle();
  await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
  return [performance.now() - start, performance.getEntriesByType("resource").at(-1).duration];
}"""


def fields(prefix: str, count: int, document: int) -> dict[str, object]:
    return {f"{prefix}{field}": field if field % 2 else f"text {document}" for field in range(count)}


def time_edits(page: Page, label: str, values: list[str]) -> str:
    times = []
    for edit in range(EDITS):
        page.wait_for_timeout(400)
        times.append(page.evaluate(TIME_AN_EDIT, [label, values[edit % 2]]))
    whole, server = zip(*times)
    return f"median {statistics.median(whole):.0f} ms (server {statistics.median(server):.0f}), most {max(whole):.0f}"


def main() -> None:
    unbson = str(Path(sys.argv[1] if len(sys.argv) > 1 else "target/release/unbson").resolve())
    wide = [fields("f", 2000, number) for number in range(100)]
    deep = [{f"t{table}": fields(f"t{table}f", 10, number) for table in range(200)} for number in range(100)]
    cases = [
        ("2,000 fields", wide, {"Column of f1": ["a", "b"], "Type of f1": ["int64", "double"]}),
        ("200 tables of 10 fields", deep, {"Column of t0.t0f1": ["a", "b"], "Layout of t0": ["json", "table"]}),
    ]
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page, file = browser.new_page(viewport={"width": 1440, "height": 900}), Path(folder, "t.json")
        for name, documents, edits in cases:
            file.write_text(json.dumps(documents))
            command = [unbson, "ui", str(file), "--no-open", "--target", "postgres", "--nested", "tables"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, cwd=folder) as server:
                try:
                    assert server.stdout
                    page.goto(server.stdout.readline())
                    page.wait_for_selector(".diagram .node")
                    for label, values in edits.items():
                        print(f"{name}, {label}: {time_edits(page, label, values)}", flush=True)
                finally:
                    server.terminate()


if __name__ == "__main__":
    main()
