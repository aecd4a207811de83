"""Fixtures: the inputs, and an empty database of each kind that runs here."""

import itertools
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import offline  # noqa: F401 - it must run before any library starts a thread

# isort: split
import documents
import pytest
from emulators import EMULATORS
from output import ROOT, Output
from recording import Recorder
from servers import DATABASES

KINDS = DATABASES | EMULATORS
NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def dump(tmp_path_factory):
    """A real dump of three databases."""
    folder = tmp_path_factory.mktemp("dumps")
    with tarfile.open(ROOT / "testdata/dumps.tar.gz") as archive:
        archive.extractall(folder, [m for m in archive if m.name.startswith("dumps/dump/") and m.isfile()])
    return folder / "dumps/dump"


@pytest.fixture(scope="session")
def hard(tmp_path_factory):
    return documents.hard(tmp_path_factory.mktemp("input") / "hard")


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    return documents.hostile(tmp_path_factory.mktemp("input") / "hostile")


@pytest.fixture
def orders(tmp_path):
    """Makes a small input, which differs with its note."""
    placed = documents.DatetimeMS(1_577_934_245_678)

    def write(note="first"):
        items = [{"sku": "pan", "price": 1.5}, {"sku": "pot", "price": 2.5}]
        order = {"note": note, "placed": placed, "quantity": 4321, "items": items}
        return documents.write(tmp_path / note, orders=[{"_id": n, **order} for n in (71, 72)])

    return write


@pytest.fixture
def outputs():
    """What `convert` has made in this test."""
    return []


@pytest.fixture
def convert(tmp_path, outputs):
    def convert(source, target, *options):
        outputs.append(Output.convert(source, tmp_path / f"out{next(NUMBERS)}", target, *options))
        return outputs[-1]

    return convert


@pytest.fixture(scope="session")
def server():
    """Gives the folder of a target's server, which starts on first use."""
    folders = {}
    with ExitStack() as stack:

        def folder_of(target):
            if target not in folders:
                # Not under pytest's folder, which other users cannot enter and is too long for a socket's path.
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unbson-")))
                stack.enter_context(KINDS[target].server(folder))
                folders[target] = folder
            return folders[target]

        yield folder_of


@pytest.fixture(params=DATABASES)
def target(request):
    return request.param


@pytest.fixture
def database(target, server, outputs):
    database = KINDS[target](server(target), f"test_{next(NUMBERS)}")
    yield database
    database.drop({table["schema"] for output in outputs for table in output.tables if "schema" in table})


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path / "clients")
