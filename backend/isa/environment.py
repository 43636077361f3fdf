"""The keys of `execution_env` that gbetui carries from a binary to the driver unchanged."""

import re

from backend.abi.interface import Environment
from backend.abi.records import Record

# A kernel's interface has a field for each of these, or they are the same for all of Gen9.
_INTERPRETED_KEYS = frozenset(
    {"simd_size", "grf_count", "slm_size", "barrier_count", "required_work_group_size"}
)
_KEY = re.compile(r"\w+", re.ASCII)
_VALUE = re.compile(r"[\w-]+(,[\w-]+)*", re.ASCII)


def read_environment(record: Record) -> Environment:
    """A list becomes numbers with commas between them."""
    settings = []
    for key in sorted(set(record) - _INTERPRETED_KEYS):
        if record.holds_list(key):
            value = ",".join(map(str, record.integers(key)))
        else:
            value = record.text(key)
        if not (_KEY.fullmatch(key) and _VALUE.fullmatch(value)):
            raise record.error(f"{key[:40]!r} needs a word, a number or a list of numbers")
        settings.append((key, value))
    return tuple(settings)
