from tests.cli.conftest import gbetui  # noqa: F401
