import json
from typing import NamedTuple

import pytest

from gbetui.cli import run_command_line


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def gbetui(capsys, tmp_path, monkeypatch):
    """Runs a command in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = run_command_line([*map(str, words)])
        return Ended(status, *capsys.readouterr())

    return run
