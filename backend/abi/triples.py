"""Arrays of 3-vectors. numpy packs them three by three, and OpenCL gives each room for four."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.elements import is_packed_triple
from backend.abi.signature import Parameter

Array = NDArray[Any]

# A padded array says so in its dtype's metadata, which its copies and mapped files keep.
_PADDED = "padded"


def packed_triples(parameter: Parameter, array: Array) -> Array | None:
    """A view whose last axis is the three components, if the array needs padding."""
    if parameter.components != 3 or parameter.dtype is None:
        return None
    if is_packed_triple(parameter, array.dtype):
        return np.asarray(array).reshape(-1).view(parameter.dtype).reshape(*array.shape, 3)
    has_three_columns = array.shape[-1:] == (3,) and 4 * array.itemsize == parameter.size
    return np.asarray(array) if has_three_columns else None


def padded(triples: Array) -> Array:
    dtype = np.dtype(triples.dtype, metadata={_PADDED: True})
    wide = np.zeros((*triples.shape[:-1], 4), dtype)
    wide[..., :3] = triples
    return wide


def unpadded(array: Array) -> Array:
    """A view in the shape that was given. An array that `padded` did not make stays as it is."""
    if _PADDED not in (array.dtype.metadata or {}):
        return array
    return array[..., :3].view(array.dtype.str)
