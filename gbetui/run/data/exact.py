"""The text of a value whose bytes are given."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from backend.abi.arguments import checked_argument
from backend.abi.elements import Dtype, own_type
from backend.abi.signature import Parameter
from backend.base.errors import Error
from gbetui.run.data.values import argument_value

_MAX_NUMBERS = 32


def as_numbers(parameter: Parameter, data: bytes) -> str | None:
    """The most readable list that gives these very bytes. None if it would be long."""
    own = own_type(parameter)
    readings: list[tuple[Dtype, Callable[[Any], str]]] = [] if own is None else [(own, str)]
    readings += [(np.dtype(f"u{size}"), hex) for size in (8, 4, 2, 1)]
    for dtype, spell in readings:
        count, rest = divmod(len(data), dtype.itemsize)
        if not rest and count <= _MAX_NUMBERS:
            text = ",".join(map(spell, np.frombuffer(data, dtype)))
            with suppress(Error):
                if checked_argument(parameter, argument_value(parameter, text)) == data:
                    return text
    return None
