"""Giving a launch's arguments the memory and the flags that their texts ask for."""

from collections.abc import Mapping

import numpy as np

from backend.abi.arguments import bytes_of
from backend.abi.elements import own_type
from backend.abi.images import Image
from backend.abi.interface import KernelInterface
from backend.abi.launch import BufferFlag
from backend.abi.signature import Parameter
from backend.abi.triples import Array
from gbetui.run.data.memory import overlaid, split_memory, unset_bytes
from gbetui.run.data.values import Value, array_file
from gbetui.run.spec import LaunchError


def with_shared_memory(
    interface: KernelInterface, texts: Mapping[str, str], values: Mapping[str, Value]
) -> dict[str, Value]:
    """`values` has every argument, each in memory of its own."""
    shared = dict(values)
    stated = {name: split_memory(text) for name, text in texts.items()}
    placed = {name: each for name, each in stated.items() if each.anchor and each.contents}
    for anchor in {each.anchor for each in placed.values()}:
        offsets = {name: each.offset for name, each in placed.items() if each.anchor == anchor}
        names = [anchor, *offsets]
        try:
            arrays = overlaid(
                {name: _memory(values[name]) for name in names}, {anchor: 0} | offsets
            )
        except ValueError as problem:
            raise LaunchError(("arguments", names[1]), f"argument {names[1]}: {problem}") from None
        for name, array in arrays.items():
            value = values[name]
            shared[name] = value.with_array(array) if isinstance(value, Image) else array
    for parameter in interface.parameters:
        text = stated[parameter.name]
        if text.anchor and not text.contents:
            shared[parameter.name] = _as_seen_by(parameter, shared[text.anchor])
    return shared


def stated_flags(interface: KernelInterface, texts: Mapping[str, str]) -> dict[int, BufferFlag]:
    """By parameter. Arguments with the same memory have the same flags."""
    stated = {each.name: split_memory(texts[each.name]) for each in interface.parameters}
    owners = {name: name if each.contents else each.anchor for name, each in stated.items()}
    flags = dict.fromkeys(stated, BufferFlag.NONE)
    for name, each in stated.items():
        flags[owners[name]] |= each.flags
    return {index: flags[owner] for index, owner in enumerate(owners.values()) if flags[owner]}


def stated_unset(
    interface: KernelInterface, texts: Mapping[str, str], values: Mapping[str, Value]
) -> dict[int, Array]:
    """By parameter, where only some bytes are uninitialized."""
    unset = {}
    for index, parameter in enumerate(interface.parameters):
        text = split_memory(texts[parameter.name])
        name = parameter.name if text.contents else text.anchor
        file = array_file(texts[name])
        if file and BufferFlag.UNINITIALIZED in split_memory(texts[name]).flags:
            try:
                marks = unset_bytes(file, _memory(values[name]).nbytes)
            except ValueError as problem:
                raise LaunchError(("arguments", name), f"argument {name}: {problem}") from None
            if marks is not None:
                unset[index] = marks
    return unset


def _memory(value: Value) -> Array:
    if isinstance(value, Image):
        return value.array
    if not isinstance(value, np.ndarray):
        raise ValueError("a null pointer has no memory to share")
    return value


def _as_seen_by(parameter: Parameter, value: Value) -> Value:
    dtype = own_type(parameter)
    if not isinstance(value, np.ndarray) or dtype is None or dtype == value.dtype:
        return value
    return bytes_of(value) if value.nbytes % dtype.itemsize else bytes_of(value).view(dtype)
