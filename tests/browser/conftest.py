"""Headless Chromium, and the binary under test: $UNBSON, or else the debug build."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
UNBSON = os.environ.get("UNBSON", ROOT / "target/debug/unbson")


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or pytest.fail("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A page that must end with no error in its scripts, and no request to anywhere else."""
    page = browser.new_page(viewport={"width": 1440, "height": 900}, permissions=["clipboard-read", "clipboard-write"])
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert faults == []
    assert all(url.startswith(("http://127.0.0.1:", "file:")) for url in requests)


@pytest.fixture
def sample():
    return ROOT / "testdata/sample"


@pytest.fixture
def unbson(tmp_path):
    return lambda *arguments: subprocess.run([UNBSON, *arguments], cwd=tmp_path, check=True)


@pytest.fixture
def open_mapper(page, tmp_path):
    """Starts `unbson ui` and opens its address. A signal must end it cleanly."""
    servers = []

    def start(*arguments):
        command = [UNBSON, "ui", "--no-open", *arguments]
        servers.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        page.goto(servers[-1].stdout.readline().strip())
        page.wait_for_selector("body[aria-busy=false]")

    yield start
    page.goto("about:blank")
    for server in servers:
        server.terminate()
        assert server.wait(timeout=30) == 0
