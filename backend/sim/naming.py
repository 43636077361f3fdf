"""Work-items and bytes of memory, in the terms of the kernel's author."""

import math

import numpy as np

from backend.abi.interface import Residence
from backend.base.wording import counted
from backend.isa.bounds import BoundsChecks
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.sim.dispatch import ArrayInfo, Dispatch, name_work_item
from backend.sim.layout import A64_SURFACE, FIRST_VARIABLE, NO_REGION
from backend.sim.machine import Machine
from backend.sim.observer import shadowed_regions
from backend.sim.predecode.state import FLAG_BYTES, WIDE_ACCUMULATOR
from backend.sim.predecode.texels import checked_axis
from backend.sim.routines import wrapped


def work_item_of(dispatch: Dispatch, group: int, thread: int, channel: int) -> tuple[int, ...]:
    return dispatch.range.work_item(group, thread, channel) if dispatch.range else (channel,)


def who(dispatch: Dispatch, ids: tuple[int, ...]) -> str:
    return name_work_item(ids) if dispatch.range else f"lane {ids[0]}"


def element(array: ArrayInfo, offset: int) -> str:
    """The name of the element that holds this byte, or would if the array reached so far."""
    if array.image and 0 <= offset < array.size:
        return f"{array.name}({', '.join(map(str, array.image.texel_at(offset)))})"
    if not array.element_size or (array.shape == () and not 0 <= offset < array.size):
        return f"byte {offset} of {array.name}"
    if array.shape == ():
        return array.name
    inner = array.shape[1:] if array.shape and offset >= 0 else ()
    row, rest = divmod(offset // array.element_size, math.prod(inner))
    indexes = [row, *(np.unravel_index(rest, inner) if inner else ())]
    return array.name + "".join(f"[{index}]" for index in indexes)


def holder(machine: Machine, region: int, offset: int) -> tuple[ArrayInfo, int]:
    """The variable or buffer that a byte of a region belongs to, and its offset in that."""
    dispatch = machine.dispatch
    memory = machine.memories[region]
    residence = None
    within = offset
    if region == machine.local_region:
        residence = Residence.LOCAL
    elif region == machine.private_region:
        residence = Residence.PRIVATE
        within = offset % dispatch.private_stride
    else:
        residence = dispatch.residence_at(memory.address)
    for array in dispatch.variables.get(residence, ()) if residence else ():
        if 0 <= within - array.offset < array.size:
            return array, within - array.offset
    return memory.array, offset


def missed(
    machine: Machine, region: int, surface: int, offset: int, in_bytes: bool = False
) -> tuple[str, str]:
    """For an access at fault: the name of what it aimed at, and the place with that one's size."""
    dispatch = machine.dispatch
    if surface == A64_SURFACE and region == NO_REGION:
        return "", f"address 0x{offset:X}, which is in no buffer"
    if surface != A64_SURFACE and offset >= 1 << 31:
        offset = wrapped(offset, 4, signed=True)
    if region <= FIRST_VARIABLE:
        array = dispatch.tagged[FIRST_VARIABLE - region].array
        offset += array.offset
    elif surface == LOCAL_MEMORY_INDEX and dispatch.local_arrays:
        before = [each for each in dispatch.local_arrays if each.offset <= offset]
        array = before[-1] if before else dispatch.local_arrays[0]
    elif surface in dispatch.surfaces:
        array = dispatch.surfaces[surface].array
    elif region == NO_REGION:
        return str(surface), f"binding table index {surface}, which has no buffer"
    else:
        array = machine.memories[region].array
    place, length = _place(array, offset - array.offset, in_bytes)
    return array.name, f"{place}, {'a null pointer' if region == NO_REGION else length}"


def failed_check(checks: BoundsChecks, number: int, value: int) -> tuple[str, str]:
    """As `missed`, for a value that a bounds check found out of its range."""
    check = checks.checks[number]
    extent = check.extent
    index = wrapped(value + check.bias, checks.expressions[check.expression].size, check.is_signed)
    offset = wrapped(check.scale * index + check.shift, 8, signed=True)
    if 0 <= offset < extent.size:  # the first elements of a vector are inside
        offset += (extent.size - offset) // check.unit * check.unit
    array = ArrayInfo(extent.name, extent.size, extent.element_size, shape=extent.shape)
    place, length = _place(array, offset, in_bytes=False)
    return array.name, f"{place}, {length}"


def missed_texel(dispatch: Dispatch, check: int, value: int) -> tuple[str, str]:
    """As `missed`, for a coordinate that lies outside an image."""
    surface, axis = checked_axis(check)
    array = dispatch.surfaces[surface].array
    assert array.image
    name = "layer" if axis == array.image.kind.dimensions else f"{'xyz'[axis]} ="
    size = "x".join(map(str, array.image.extents))
    return array.name, f"{array.name} at {name} {wrapped(value, 4, signed=True)}, {size} texels"


def _place(array: ArrayInfo, offset: int, in_bytes: bool) -> tuple[str, str]:
    """The element, and the array's length. Bytes stand in where elements would mislead."""
    size = array.element_size
    straddles = 0 <= offset < array.size and offset // max(size, 1) < array.size // max(size, 1)
    if not size or in_bytes or straddles or array.shape == ():
        return f"byte {offset} of {array.name}", counted(array.size, "byte")
    return element(array, offset), counted(array.size // size, "element")


def unset_byte(machine: Machine, origin: int) -> tuple[str, str]:
    """Where an undefined value came from: the variable or register, and the place in it."""
    spot = origin - 1
    state = machine.program.layout
    if spot >= machine.states.size:
        spot -= machine.states.size
        for region in shadowed_regions(machine):
            if spot < machine.memories[region].data.size:
                break
            spot -= machine.memories[region].data.size
        array, offset = holder(machine, region, spot)
        return array.name, element(array, offset)
    place = spot % state.size
    if place >= state.temporaries:
        return "response", "the unused bytes of a message's response"
    if place >= state.registers:
        number, byte = divmod(place - state.registers, state.target.grf_bytes)
        return f"r{number}", f"byte {byte} of r{number}"
    if place >= state.flags:
        number, byte = divmod(place - state.flags, FLAG_BYTES)
        return f"f{number}", f"f{number}.{byte // 2}"
    name = "a0"
    if place >= WIDE_ACCUMULATOR:
        name = f"acc{max(place - state.accumulators, 0) // state.target.grf_bytes}"
    return name, name
