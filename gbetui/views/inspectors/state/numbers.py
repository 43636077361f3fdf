"""Values as text, and the types that bytes can be read as."""

import numpy as np

from backend.sim.layout import GARBAGE
from gbetui.run.registers import DTYPES
from gbetui.run.run import format_number
from gbetui.run.values import Array, Dtype

HEX = "hex"
UNSET = "0xDEAD…"  # as a number, the simulator's filler would only distract
_SUFFIXES = {dtype: suffix for suffix, dtype in DTYPES.items()}


def is_unset(value: np.generic) -> bool:
    return value.tobytes() == GARBAGE.to_bytes(4, "little")


def suffix_of(dtype: Dtype) -> str:
    return _SUFFIXES.get(dtype, HEX)


def read_as(data: Array, suffix: str) -> Array:
    """Bytes that fill no whole element are left out."""
    dtype = DTYPES.get(suffix, DTYPES["ud"])
    raw = data.reshape(-1).view(np.uint8)
    return raw[: raw.size - raw.size % dtype.itemsize].view(dtype)


def text_in(value: np.generic, suffix: str) -> str:
    return f"{int(value.item()):08x}" if suffix == HEX else format_number(value)


def rounded(value: np.generic, columns: int) -> str:
    """Exact if it fits; otherwise with fewer digits, after a tilde."""
    exact = format_number(value)
    if len(exact) <= columns:
        return exact
    forms = (f"~{value.item():.{digits}g}" for digits in range(columns, 0, -1))
    short = [form.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-") for form in forms]
    return next((form for form in short if len(form) <= columns), "~")
