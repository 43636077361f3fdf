"""Python values as kernel arguments."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.elements import fits, own_type, require_elements, require_plain
from backend.abi.images import Image
from backend.abi.samplers import Sampler
from backend.abi.signature import ImageType, Parameter, ParameterKind
from backend.base.errors import Error

MAX_BUFFER_BYTES = 2**32 - 4  # a surface is reached by 32-bit offsets


@dataclass(frozen=True, slots=True)
class Local:
    """So many bytes of local memory for each work-group."""

    nbytes: int

    def __post_init__(self) -> None:
        size: object = self.nbytes
        if not isinstance(size, Integral) or isinstance(size, bool) or int(size) < 1:
            raise Error(f"Local takes a whole number of bytes from 1 up, not {size!r}")
        object.__setattr__(self, "nbytes", int(size))


# A buffer, a null pointer, local memory, the bytes of a value, an image or a sampler.
Argument = NDArray[Any] | None | Local | bytes | Image | Sampler


def array_of(argument: Argument) -> NDArray[Any] | None:
    """The memory of a buffer or an image."""
    if isinstance(argument, Image):
        return argument.array
    return argument if isinstance(argument, np.ndarray) else None


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view of a contiguous array."""
    return np.asarray(array).reshape(-1).view(np.uint8)


def checked_argument(parameter: Parameter, value: object) -> Argument:
    try:
        if parameter.is_buffer:
            return None if value is None else _buffer(value)
        if parameter.kind is ParameterKind.VALUE:
            return _value_bytes(parameter, value)
        if parameter.image is not None:
            return _image(parameter.image, value)
        if parameter.kind is ParameterKind.SAMPLER:
            return _sampler(value)
        if isinstance(value, Local):
            return value
        raise ValueError(f"local memory takes gbetui.Local(nbytes), not {_described(value)}")
    except ValueError as problem:
        raise argument_error(parameter, problem) from None


def argument_error(parameter: Parameter, problem: ValueError) -> Error:
    declared = f" ({parameter.type_name})" if parameter.type_name else ""
    return Error(f"argument {parameter.name}{declared}: {problem}")


def is_surely_integer(parameter: Parameter) -> bool:
    """For a value whose type is only a name. No float has one byte, and no enum is a float."""
    return parameter.size == 1 or parameter.type_name.startswith("enum ")


def _described(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.size} {value.dtype}"
    if isinstance(value, int) and abs(value) >= 1 << 128:
        return "a huge number"
    is_brief = value is None or isinstance(value, Real | Local | Image | Sampler)
    return f"{value!r:.40}" if is_brief else f"a value of type {type(value).__name__}"


def _buffer(value: object) -> NDArray[Any]:
    if not isinstance(value, np.ndarray):
        is_sequence = isinstance(value, list | tuple | range)
        advice = "; convert it with np.array(..., dtype)" if is_sequence else ""
        raise ValueError(f"a buffer takes a numpy array or None, not {_described(value)}{advice}")
    require_plain(value.dtype)
    if value.flags.f_contiguous and not value.flags.c_contiguous:
        raise ValueError(
            "the array is transposed, or in Fortran's order; pass np.ascontiguousarray(array) "
            "for the order of its indexes, or array.T for the order of its memory"
        )
    if not value.flags.c_contiguous:
        raise ValueError("the array is not contiguous; pass np.ascontiguousarray(array)")
    if value.nbytes > MAX_BUFFER_BYTES:
        raise ValueError(f"a buffer holds under 4 GiB, not {value.nbytes:,} bytes")
    return value


def _image(declared: ImageType, value: object) -> Image:
    if not isinstance(value, Image | np.ndarray):
        raise ValueError(f"it takes a gbetui.Image or a numpy array, not {_described(value)}")
    try:
        image = value if isinstance(value, Image) else Image(value, declared.kind)
        return image.fitted_to(declared)
    except Error as error:
        raise ValueError(error.message) from None


def _sampler(value: object) -> Sampler:
    if not isinstance(value, Sampler):
        raise ValueError(f"it takes a gbetui.Sampler, not {_described(value)}")
    if value.repeats and not value.normalized:
        raise ValueError(f"the addressing {value.addressing} needs normalized coordinates")
    return value


def _value_bytes(parameter: Parameter, value: object) -> bytes:
    is_scalar = parameter.dtype is not None and parameter.components == 1
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bytes | bytearray):
        data = bytes(value)
    elif is_scalar and isinstance(value, Real | np.bool_):
        data = _number_bytes(value, np.dtype(parameter.dtype))
    elif not is_scalar and isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
        require_elements(parameter, array.dtype, "the value")
        data = array.tobytes()
    elif parameter.dtype is None and isinstance(value, Real):
        data = _number_bytes(value, _type_for_number(parameter, value))
    elif parameter.dtype and not is_scalar and isinstance(value, tuple | list):
        data = b"".join(_number_bytes(each, np.dtype(parameter.dtype)) for each in value)
    else:
        wanted = "a number" if is_scalar else "bytes or a numpy value"
        raise ValueError(f"it takes {wanted}, not {_described(value)}")
    if parameter.components == 3 and 4 * len(data) == 3 * parameter.size:
        data = data.ljust(parameter.size, b"\0")  # stored like a vector of four
    if parameter.size and len(data) != parameter.size:
        raise ValueError(f"it takes {parameter.size} bytes, but got {len(data)}")
    return data


def _type_for_number(parameter: Parameter, number: Any) -> np.dtype[Any]:
    """For a Python number, where the parameter is an enum, a struct, or only a name and a size."""
    own = own_type(parameter)
    if own and own.itemsize == parameter.size:
        return own
    is_whole = isinstance(number, Integral)
    if parameter.member_types or parameter.size not in ((1, 2, 4, 8) if is_whole else (2, 4, 8)):
        raise ValueError(f"it takes {parameter.size} bytes or a numpy value, not {number!r}")
    if not is_whole:
        return np.dtype(f"f{parameter.size}")
    if number != 0 and not is_surely_integer(parameter):
        bits = 8 * parameter.size
        shown = _described(number)
        raise ValueError(
            f"its type is unknown; pass np.int{bits}({shown}) or np.float{bits}({shown})"
        )
    return np.dtype(f"{'i' if number < 0 else 'u'}{parameter.size}")


def _number_bytes(number: Any, dtype: np.dtype[Any]) -> bytes:
    if isinstance(number, np.integer) and fits(number.dtype, dtype):
        return number.tobytes()  # by its bits, as in pyopencl
    is_suitable = isinstance(number, (Real if dtype.kind == "f" else Integral) | np.bool_)
    if not is_suitable:
        wanted = "a number" if dtype.kind == "f" else "a whole number"
        raise ValueError(f"it takes {wanted}, not {_described(number)}")
    try:
        with np.errstate(over="raise"):
            return bytes(dtype.type(number if dtype.kind == "f" else int(number)).tobytes())
    except (OverflowError, FloatingPointError):
        raise ValueError(f"{_described(number)} does not fit in {dtype}") from None
