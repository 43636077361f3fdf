"""The register file that bare code starts with."""

import re
from collections.abc import Mapping

import numpy as np

from backend.abi.elements import Dtype, require_plain
from backend.abi.triples import Array
from backend.isa.targets import Target
from backend.isa.types import COMMON_TYPES, Type
from gbetui.run.data.values import array_of
from gbetui.run.spec import LaunchError

_NAME = re.compile(r"r(\d{1,3})(?:\.(\d{1,2}))?(?::(\w+))?", re.ASCII)


def dtype_of(type: Type) -> Dtype:
    return np.dtype(f"{'f' if type.is_float else 'i' if type.is_signed else 'u'}{type.size}")


DTYPES = {type.suffix: dtype_of(type) for type in COMMON_TYPES if not type.is_vector}


def register_file(values: Mapping[str, object], target: Target) -> bytes:
    """Keys are such as "r2", "r2:f" or "r2.4:d". A value may run on into the next registers."""
    file = bytearray(target.grf_file_bytes)
    for name, value in values.items():
        try:
            address, data = _place(name, value, target)
        except (ValueError, TypeError) as problem:
            raise LaunchError(("registers", name), f"register {name}: {problem}") from None
        file[address : address + len(data)] = data
    return bytes(file)


def _place(name: str, value: object, target: Target) -> tuple[int, bytes]:
    match = _NAME.fullmatch(name)
    if not match or (match[3] and match[3] not in DTYPES):
        raise ValueError(f"write it as r2:f or r2.4:d, with one of the types {', '.join(DTYPES)}")
    array = _array(name, value, DTYPES[match[3]] if match[3] else None)
    address = int(match[1]) * target.grf_bytes + int(match[2] or 0) * array.itemsize
    if address + array.nbytes > target.grf_file_bytes:
        raise ValueError(f"the value runs past r{target.grf_count - 1}")
    return address, array.tobytes()


def _array(name: str, value: object, dtype: Dtype | None) -> Array:
    if isinstance(value, bytes):
        return np.frombuffer(value, dtype or np.uint8)
    if dtype is None:
        if isinstance(value, np.ndarray | np.generic):
            require_plain(value.dtype)
            return np.asarray(value)
        raise ValueError(f"give it a type, such as {name}:d or {name}:f")
    text = value if isinstance(value, str) else ",".join(map(str, np.ravel(np.asarray(value))))
    return array_of(text, dtype, 0, name)
