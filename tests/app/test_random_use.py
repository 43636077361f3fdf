"""A short run of tests/app/random_use.py."""

import asyncio

from tests.app.random_use import use_at_random

SCREENS = {"MainScreen", "PassesScreen", "Compare", "Playground", "Reference", "BisectScreen"}
OTHERS = {"debugger", "lesson", "Picker", "Form", "Reader"}


def test_random_use_of_every_screen_ends_with_no_error(tmp_path):
    visits = asyncio.run(use_at_random(tmp_path, seed=0, steps=77))
    assert {*visits} >= SCREENS | OTHERS
