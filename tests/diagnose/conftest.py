from tests.cli.conftest import gbetui

__all__ = ["gbetui"]
