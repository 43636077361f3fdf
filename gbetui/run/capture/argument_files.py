"""A launch's arguments as the values of a launch file, and the arrays that those name."""

import os
from collections.abc import Mapping

import numpy as np

from backend.abi.arguments import Argument, Local, array_of, bytes_of
from backend.abi.images import Image
from backend.abi.interface import KernelInterface
from backend.abi.launch import BufferFlag, KernelLaunch
from backend.abi.overlaps import overlapping, start_of
from backend.abi.triples import Array
from gbetui.run.capture.program_files import plain_name
from gbetui.run.data.exact import as_numbers
from gbetui.run.data.generators import MAX_GENERATED_BYTES
from gbetui.run.data.memory import UNSET, MemoryText
from gbetui.run.data.values import scalar_type

DATA_FOLDER = "data"
_VALUES = "values"  # the array of a .npz file that also has `unset`

Arrays = Mapping[str, Array]  # one for a .npy file, several for a .npz file


class ArgumentFiles:
    def __init__(self, interface: KernelInterface, launch: KernelLaunch) -> None:
        self.files: dict[str, Arrays] = {}
        self._launch = launch
        self._parameters = interface.parameters
        self._unset = {index: marks for index, marks in launch.unset.items() if not marks.all()}
        self._anchors = _anchors(launch)
        self.texts = {each.name: self._text(index) for index, each in enumerate(self._parameters)}

    def _text(self, index: int) -> str:
        argument = self._launch.arguments[index]
        if argument is None:
            return "null"
        if isinstance(argument, Local):
            return f"local:{argument.nbytes}"
        if isinstance(argument, bytes):
            numbers = as_numbers(self._parameters[index], argument)
            return numbers or self._file(index, np.frombuffer(argument, np.uint8), "uchar:")
        if isinstance(argument, np.ndarray | Image):
            return str(self._memory_text(index, argument))
        return str(argument)

    def _memory_text(self, index: int, argument: Array | Image) -> MemoryText:
        flags = self._launch.buffer_flags.get(index, BufferFlag.NONE)
        if index not in self._anchors:
            return MemoryText(self._contents(index, argument), flags)
        anchor, offset = self._anchors[index]
        name = self._parameters[anchor].name
        if not offset and _form(argument) == _form(self._launch.arguments[anchor]):
            return MemoryText("", flags, name)
        return MemoryText(self._contents(index, argument), flags, name, offset)

    def _contents(self, index: int, argument: Array | Image) -> str:
        if isinstance(argument, Image):
            return self._file(index, argument.array, f"{argument.order}:{argument.type}:")
        parameter = self._parameters[index]
        data = bytes_of(argument)
        dtype = scalar_type(parameter)
        count, rest = divmod(data.size, parameter.size or dtype.itemsize)
        if rest:
            return self._file(index, data, "uchar:")
        is_plain = index not in self._unset and data.size <= MAX_GENERATED_BYTES
        if is_plain and not data.any():
            return f"zeros:{count}"
        return self._file(index, data.view(dtype))

    def _file(self, index: int, array: Array, prefix: str = "") -> str:
        stem = os.path.join(DATA_FOLDER, f"{index}-{plain_name(self._parameters[index].name)}")
        unset = self._unset.get(index)
        if unset is None:
            self.files[f"{stem}.npy"] = {_VALUES: array}
            return f"{prefix}{stem}.npy"
        self.files[f"{stem}.npz"] = {_VALUES: array, UNSET: unset}
        return f"{prefix}{stem}.npz:{_VALUES}"


def _anchors(launch: KernelLaunch) -> dict[int, tuple[int, int]]:
    """For an argument that shares memory with one at a lower address: that one, and how far."""
    arrays = {
        index: array.view()  # an object of its own, also for one array that is passed twice
        for index, array in enumerate(map(array_of, launch.arguments))
        if array is not None and array.size
    }
    indexes = {id(array): index for index, array in arrays.items()}
    return {
        indexes[id(array)]: (indexes[id(first)], start_of(array) - start_of(first))
        for first, *others in overlapping(arrays.values())
        for array in others
    }


def _form(argument: Argument) -> object:
    if isinstance(argument, Image):
        return argument.kind, argument.format, argument.extents
    return argument.nbytes if isinstance(argument, np.ndarray) else None
