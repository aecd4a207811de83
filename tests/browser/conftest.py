"""Headless Chromium and Firefox, and the binary under test: $UNBSON, or else the debug build."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
UNBSON = os.environ.get("UNBSON", ROOT / "target/debug/unbson")
expect.set_options(timeout=15_000)


def program(*names):
    found = [path for path in map(shutil.which, names) if path]
    return found[0] if found else pytest.fail(f"{names[0]} is not on PATH")


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    with sync_playwright() as playwright:
        if request.param == "chromium":
            arguments = ["--disable-gpu", "--disable-quic"]
            yield playwright.chromium.launch(executable_path=program("chromium"), args=arguments)
        else:
            # This channel drives a stock Firefox, over WebDriver BiDi.
            yield playwright.firefox.launch(executable_path=program("firefox-esr", "firefox"), channel="moz-firefox")


@pytest.fixture
def page(browser):
    """A page that must end with no error in its scripts, and no request to anywhere else."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.context.close()
    # Chromium logs each request to a Mapper that has stopped.
    assert [fault for fault in faults if "net::ERR_CONNECTION" not in str(fault)] == []
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:")) for url in requests)


@pytest.fixture
def sample():
    return ROOT / "testdata/sample"


@pytest.fixture
def unbson(tmp_path):
    return lambda *arguments: subprocess.run([UNBSON, *arguments], cwd=tmp_path, check=True)


@pytest.fixture
def open_report(page, unbson, tmp_path):
    def convert(*arguments):
        unbson("convert", *arguments, "-o", "out")
        page.goto((tmp_path / "out/report.html").as_uri())

    return convert


@pytest.fixture
def open_mapper(page, tmp_path):
    """Starts `unbson ui`, opens its address and gives the process. A signal must end it cleanly."""
    servers = []

    def start(*arguments):
        command = [UNBSON, "ui", "--no-open", *arguments]
        server = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        servers.append(server)
        page.goto(server.stdout.readline().strip() or pytest.fail(server.stderr.read()))
        page.wait_for_selector("body[aria-busy=false]")
        return server

    yield start
    for server in servers:
        server.terminate()
        assert server.wait(timeout=30) == 0
