"""A launch as the child process takes it, and its buffers on the way back."""

from itertools import combinations, starmap

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import Argument, array_of, bytes_of
from backend.abi.images import Image
from backend.abi.interface import KernelInterface
from backend.abi.launch import KernelLaunch, Local
from backend.abi.samplers import Sampler
from backend.base.errors import Error
from backend.device.records import (
    BufferArgument,
    Device,
    DeviceArgument,
    Execution,
    ImageArgument,
    LocalArgument,
    SamplerArgument,
    SourceProgram,
    Submission,
)


class Buffers:
    """A launch's distinct buffers and images. One that is passed twice stays one."""

    def __init__(self, interface: KernelInterface, launch: KernelLaunch) -> None:
        self._launch = launch
        self.positions: dict[int, int] = {}  # by parameter
        self.data: list[NDArray[np.uint8]] = []
        places: dict[tuple[object, ...], int] = {}
        names = []
        for index, argument in enumerate(launch.arguments):
            if (array := array_of(argument)) is not None:
                layout = repr(argument) if isinstance(argument, Image) else None
                place = array.ctypes.data, array.nbytes, layout
                self.positions[index] = places.setdefault(place, len(places))
                if len(self.data) < len(places):
                    self.data.append(bytes_of(array))
                    names.append(interface.parameters[index].name)
        for first, second in combinations(range(len(names)), 2):
            if np.may_share_memory(self.data[first], self.data[second]):
                overlap = f"{names[first]} and {names[second]} overlap in part"
                raise Error(f"{overlap}; a device takes only separate or identical arrays")

    def submission(self, device: Device, program: bytes | SourceProgram, kernel: str) -> Submission:
        launch = self._launch
        arguments = tuple(starmap(self._converted, enumerate(launch.arguments)))
        whole, group, offset = (
            size[: launch.dimensions]
            for size in (launch.global_size, launch.local_size, launch.offset)
        )
        contents = tuple(data.tobytes() for data in self.data)
        return Submission(device, program, kernel, whole, group, offset, arguments, contents)

    def _converted(self, index: int, argument: Argument) -> DeviceArgument:
        if isinstance(argument, np.ndarray):
            return BufferArgument(self.positions[index])
        if isinstance(argument, Image):
            kind = str(argument.kind)
            return ImageArgument(
                self.positions[index], kind, argument.extents, argument.format.codes
            )
        if isinstance(argument, Sampler):
            return SamplerArgument(
                argument.normalized, argument.addressing.name, argument.filter.name
            )
        return LocalArgument(argument.nbytes) if isinstance(argument, Local) else argument

    def results(self, execution: Execution) -> dict[int, NDArray[np.uint8]]:
        """By parameter."""
        return {
            index: np.frombuffer(execution.buffers[position], np.uint8)
            for index, position in self.positions.items()
        }
