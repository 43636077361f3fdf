"""The replay folders of Intel's intercept layer, which it writes with `CaptureReplay=1`."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from backend.abi.image_formats import CHANNEL_ORDERS, CHANNEL_TYPES
from backend.abi.samplers import AddressingMode, FilterMode, Sampler
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Error, Location, UnsupportedError
from backend.base.reading import read_bytes
from gbetui.document.model import Unit
from gbetui.run.data.exact import as_numbers
from gbetui.run.data.images import extents_text
from gbetui.run.data.memory import MemoryText
from gbetui.run.data.values import scalar_type
from gbetui.run.launch_files.dumps import KERNEL_NAME, WORK_SIZES, dumped_text
from gbetui.run.spec import LaunchSpec, Sizes

RESULTS = "Post"
_INPUTS = "Pre"
_MEMORY_FILE = re.compile(r".*_Arg_(\d+)_((?:Buffer|Image)_\d+).*\.(?:bin|raw)")
_IMAGE_NUMBERS = 9  # three extents, the texel's size, two pitches, the type, the order, the kind


class _Dumped(NamedTuple):
    path: str
    allocation: str  # arguments with the same one share memory
    offset: int  # of a pointer into shared virtual memory, which is dumped whole


class InterceptFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.kernel = dumped_text(self._file(KERNEL_NAME))

    def launch_for(self, unit: Unit) -> LaunchSpec:
        """Nothing for the program's other kernels."""
        if unit.name != self.kernel or unit.interface is None:
            return LaunchSpec()
        whole, group, offset = self._sizes()
        parameters = unit.interface.parameters
        memories = self._memories(_INPUTS)
        texts = {
            parameter.name: (
                self._memory_text(parameters, index, memories)
                if index in memories
                else self._plain_text(parameter, index)
            )
            for index, parameter in enumerate(parameters)
        }
        return LaunchSpec(
            whole, group if all(group) else None, offset if any(offset) else None, texts
        )

    def results_for(self, unit: Unit) -> dict[str, str]:
        """The buffers and images after the launch, as values."""
        assert unit.interface
        memories = self._memories(RESULTS)
        return {
            parameter.name: str(self._contents(parameter, index, memories[index]))
            for index, parameter in enumerate(unit.interface.parameters)
            if index in memories
        }

    def _file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def _numbers(self, name: str, count: int) -> list[int]:
        words = dumped_text(self._file(name)).split()
        if len(words) != count or not all(word.isdecimal() and len(word) < 20 for word in words):
            wanted = "a whole number" if count == 1 else f"{count} whole numbers"
            raise Error(f"bad replay folder: expected {wanted}", Location(self._file(name)))
        return [*map(int, words)]

    def _sizes(self) -> tuple[Sizes, Sizes, Sizes]:
        first_line = dumped_text(self._file(WORK_SIZES)).partition("\n")[0]
        count = min(max(len(first_line.split()), 1), 3)
        numbers = tuple(self._numbers(WORK_SIZES, 3 * count))
        return numbers[:count], numbers[count : 2 * count], numbers[2 * count :]

    def _memories(self, folder: str) -> dict[int, _Dumped]:
        memories = {}
        for path in sorted(Path(self._file(folder)).glob("*")):
            if found := _MEMORY_FILE.fullmatch(path.name):
                name = f"SVM_Arg_Offset_{found[1]}.txt"
                offset = self._numbers(name, 1)[0] if os.path.exists(self._file(name)) else 0
                memories[int(found[1])] = _Dumped(str(path), found[2], offset)
        return memories

    def _memory_text(
        self, parameters: tuple[Parameter, ...], index: int, memories: dict[int, _Dumped]
    ) -> str:
        own = memories[index]
        start, first = min(
            (each.offset, other)
            for other, each in memories.items()
            if each.allocation == own.allocation
        )
        text = self._contents(parameters[index], index, own)
        if first == index:
            return str(text)
        if start == own.offset:
            return str(MemoryText("", anchor=parameters[first].name))
        return str(text._replace(anchor=parameters[first].name, offset=own.offset - start))

    def _contents(self, parameter: Parameter, index: int, dumped: _Dumped) -> MemoryText:
        if parameter.image:
            format = self._image_format(index, parameter.image.kind.coordinates)
            return MemoryText(f"{format}:{dumped.path}")
        element = parameter.size or scalar_type(parameter).itemsize
        prefix = "uchar:" if os.path.getsize(dumped.path) % element else ""
        return MemoryText(f"{prefix}raw:{dumped.path}", skipped=dumped.offset)

    def _image_format(self, index: int, coordinates: int) -> str:
        name = f"Image_MetaData_{index}.txt"
        numbers = self._numbers(name, _IMAGE_NUMBERS)
        orders = {facts.code: order for order, facts in CHANNEL_ORDERS.items()}
        types = {facts.code: type for type, facts in CHANNEL_TYPES.items()}
        type, order = numbers[6:8]
        if order not in orders or type not in types:
            message = f"images of the order {order:#x} and the type {type:#x} are not supported"
            raise UnsupportedError(message, Location(self._file(name)))
        return f"{orders[order]}:{types[type]}:{extents_text(tuple(numbers[:coordinates]))}"

    def _plain_text(self, parameter: Parameter, index: int) -> str:
        if parameter.kind is ParameterKind.LOCAL:
            return f"local:{self._numbers(f'Local{index}.txt', 1)[0]}"
        if parameter.kind is ParameterKind.SAMPLER:
            return str(_sampler(dumped_text(self._file(f"Sampler{index}.txt"))))
        path = self._file(f"Argument{index}.bin")
        if parameter.kind is ParameterKind.VALUE:
            return as_numbers(parameter, read_bytes(Path(path))) or f"uchar:raw:{path}"
        has_handle = os.path.exists(path) and any(read_bytes(Path(path)))
        is_pointer = os.path.exists(self._file(f"SVM_Arg_Offset_{index}.txt"))
        if parameter.image or has_handle or (is_pointer and not os.path.exists(path)):
            message = f"bad replay folder: it has no file for argument {index}, {parameter.name}"
            raise Error(message, Location(self._file(_INPUTS)))
        return "null"


def _sampler(properties: str) -> Sampler:
    """From the names of OpenCL's constants. What is left out has OpenCL's default."""
    words = set(re.findall(r"\w+", properties))
    modes = (mode for mode in AddressingMode if f"CL_ADDRESS_{mode.upper()}" in words)
    filter = FilterMode.LINEAR if "CL_FILTER_LINEAR" in words else FilterMode.NEAREST
    return Sampler(next(modes, AddressingMode.CLAMP), filter, "CL_FALSE" not in words)
