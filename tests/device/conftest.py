import pytest

from tests.device.drivers import install_only


@pytest.fixture
def capturing(monkeypatch, tmp_path):
    """The folder in which Intel's driver, as a Skylake, writes its capture."""
    install_only(monkeypatch, tmp_path, "intel")
    return tmp_path


@pytest.fixture
def pocl(monkeypatch, tmp_path):
    install_only(monkeypatch, tmp_path, "pocl")
