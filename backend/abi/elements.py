"""Which numpy element types can stand for a parameter's own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from backend.abi.signature import Parameter

Dtype = np.dtype[Any]

_BYTES = "pass its bytes with .view(np.uint8)"


def own_type(parameter: Parameter) -> Dtype | None:
    """The type of all its numbers. A struct has one only if its members agree."""
    types = _scalar_types(parameter)
    if len({_unsigned(each) for each in types}) != 1:
        return None
    return min(types, key=lambda each: each.kind)  # signed, where members are of both kinds


def takes_anything(parameter: Parameter) -> bool:
    """As in C, pointers to void and to characters reach any data."""
    is_character = parameter.dtype is not None and parameter.size == 1
    return parameter.is_buffer and (is_character or parameter.type_name == "void*")


def require_plain(found: Dtype, subject: str = "the array") -> None:
    """Raises ValueError unless the elements are bytes that a GPU can read."""
    if found.hasobject:
        raise ValueError(f"{subject} holds Python objects, not numbers; convert it with .astype")
    if not all(scalar.isnative for scalar, _ in _scalars(found)):
        native = "array.dtype.newbyteorder('=')" if found.names else f"np.{found.name}"
        raise ValueError(f"{subject} is big-endian; convert it with .astype({native})")


def require_elements(parameter: Parameter, found: Dtype, subject: str = "the array") -> None:
    """Raises ValueError, naming the conversion, if the kernel would misread such elements."""
    require_plain(found, subject)
    if takes_anything(parameter) or _is_raw(found):
        return
    if found.names is not None:
        _require_records(parameter, found, subject)
        return
    wanted = _scalar_types(parameter)
    if not wanted:
        if found.kind not in "biufc":
            raise ValueError(f"{subject} holds {found}, not numbers; convert it, or {_BYTES}")
        return
    own = own_type(parameter)
    is_words = own is None and found == np.uint32  # as a run shows a struct of mixed members
    if not (is_words or _fits_any(found, wanted)):
        advice = f"convert it with .astype(np.{own})" if own else "make records of the struct"
        raise ValueError(f"{subject} holds {found}, not {_listed(wanted)}; {advice}, or {_BYTES}")


def fits(found: Dtype, wanted: Dtype) -> bool:
    """Whether the bits of `found` are plainly meant as `wanted`."""
    if wanted.kind == "f":
        is_complex = found.kind == "c" and found.itemsize == 2 * wanted.itemsize
        is_half = found == np.uint16 and wanted == np.float16
        return found == wanted or is_complex or is_half
    if wanted.itemsize == 1 and found.kind in "bS":
        return True
    return found.kind in "iu" and found.itemsize == wanted.itemsize


def is_packed_triple(parameter: Parameter, found: Dtype) -> bool:
    """Whether it is a record of a 3-vector's components, without the room for a fourth."""
    is_short = parameter.components == 3 and 4 * found.itemsize == 3 * parameter.size
    return is_short and found.names is not None


def _require_records(parameter: Parameter, found: Dtype, subject: str) -> None:
    wanted = _scalar_types(parameter)
    scalars = list(_scalars(found))
    misfits = [scalar for scalar, offset in scalars if not _suits_field(parameter, scalar, offset)]
    has_match = any(_may_be(scalar, wanted) for scalar, _ in scalars)
    if wanted and (misfits or not has_match):
        stray = misfits[0] if misfits else found
        raise ValueError(
            f"{subject} has records that hold {stray}, not {_listed(wanted)}; "
            f"convert them with .astype, or {_BYTES}"
        )
    size = parameter.size
    is_aligned = not size or found.itemsize % size == 0 or size % found.itemsize == 0
    if not (is_aligned or is_packed_triple(parameter, found)):
        raise ValueError(
            f"{subject} has records of {found.itemsize} bytes, and the kernel's have {size}; "
            "C pads a struct as np.dtype(..., align=True) does"
        )
    if size and found.itemsize % size == 0:
        _require_members(parameter, found, subject)


def _require_members(parameter: Parameter, found: Dtype, subject: str) -> None:
    """Each field must have the type of the member at its place."""
    for scalar, offset in _scalars(found):
        start = offset % parameter.size
        wanted = [np.dtype(each.dtype) for each in parameter.members if start in each.starts]
        if wanted and not _may_be(scalar, wanted):
            raise ValueError(
                f"{subject} has {scalar} at byte {start} of a record, where the struct has "
                f"{_listed(wanted)}; give the fields the members' order and types, or {_BYTES}"
            )


def _suits_field(parameter: Parameter, scalar: Dtype, offset: int) -> bool:
    wanted = _scalar_types(parameter)
    if _may_be(scalar, wanted):
        return True
    if parameter.dtype is None:  # a field may spell out the struct's padding
        return offset % (parameter.size or 1) in (parameter.padding or ())
    # A vector may carry other bits in one component, such as an id in a float4.
    return parameter.components > 1 and scalar.itemsize == wanted[0].itemsize


def _scalar_types(parameter: Parameter) -> list[Dtype]:
    """Empty if they are unknown."""
    names = [parameter.dtype] if parameter.dtype else sorted(parameter.member_types)
    return [np.dtype(name) for name in names]


def _scalars(dtype: Dtype, offset: int = 0) -> Iterator[tuple[Dtype, int]]:
    """The type and offset of each field, through nested records. An array counts once."""
    fields = dtype.base.fields
    if fields is None:
        yield dtype.base, offset
    else:
        for field in fields.values():
            yield from _scalars(field[0], offset + field[1])


def _is_raw(dtype: Dtype) -> bool:
    return dtype == np.uint8 or (dtype.type is np.void and dtype.names is None)


def _may_be(found: Dtype, wanted: list[Dtype]) -> bool:
    return _is_raw(found) or _fits_any(found, wanted)


def _fits_any(found: Dtype, wanted: list[Dtype]) -> bool:
    return any(fits(found, each) for each in wanted)


def _unsigned(dtype: Dtype) -> Dtype:
    return np.dtype(f"u{dtype.itemsize}") if dtype.kind == "i" else dtype


def _listed(types: list[Dtype]) -> str:
    return " or ".join(map(str, types))
