"""What every test runs in: no GPU in reach, and none of the user's settings."""

import json
import os
import shutil
import signal
from typing import NamedTuple

import numpy as np
import pytest

from gbetui.cli import run_command_line
from tests.device.drivers import VENDORS


def pytest_addoption(parser):
    parser.addoption(
        "--update-expected",
        action="store_true",
        help="rewrite the files that hold expected output; review the diff",
    )


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        # A background job ignores SIGINT, and the commands under test would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in ("EDITOR", "VISUAL", "NO_COLOR", "GBETUI_THEME", "GBETUI_LESSONS"):
        os.environ.pop(name, None)
    os.environ["GBETUI_PREFERENCES"] = os.devnull


@pytest.fixture(scope="session", autouse=True)
def _no_driver_but_pocl(tmp_path_factory):
    """A test that needs Intel's gets it from `install_only`, in capture mode."""
    vendors = tmp_path_factory.mktemp("vendors")
    for path in VENDORS.glob("pocl*.icd"):
        shutil.copy(path, vendors)
    os.environ["OCL_ICD_VENDORS"] = str(vendors)


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def buffers(self):
        """As a run with --json left them."""
        return {name: np.array(each["after"]) for name, each in self.json["buffers"].items()}


@pytest.fixture
def gbetui(capsys, tmp_path, monkeypatch):
    """Runs a command in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = run_command_line([*map(str, words)])
        return Ended(status, *capsys.readouterr())

    return run


@pytest.fixture
def command(gbetui):
    """The same fixture, for files that import the package of that name."""
    return gbetui
