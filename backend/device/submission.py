"""A launch as the child process takes it, and its buffers on the way back."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import Argument, bytes_of
from backend.abi.interface import KernelInterface
from backend.abi.launch import KernelLaunch, Local
from backend.base.errors import Error, UnsupportedError
from backend.device.records import (
    BufferArgument,
    Device,
    Execution,
    LocalArgument,
    SourceProgram,
    Submission,
)


class Buffers:
    """A launch's distinct buffers. One array passed twice is one buffer, as in the simulator."""

    def __init__(self, interface: KernelInterface, launch: KernelLaunch) -> None:
        self._launch = launch
        self.positions: dict[int, int] = {}  # by parameter
        self.data: list[NDArray[np.uint8]] = []
        places: dict[tuple[int, int], int] = {}
        names = []
        for index, argument in enumerate(launch.arguments):
            if isinstance(argument, np.ndarray):
                place = argument.ctypes.data, argument.nbytes
                self.positions[index] = places.setdefault(place, len(places))
                if len(self.data) < len(places):
                    self.data.append(bytes_of(argument))
                    names.append(interface.parameters[index].name)
        for first, second in combinations(range(len(names)), 2):
            if np.may_share_memory(self.data[first], self.data[second]):
                overlap = f"{names[first]} and {names[second]} overlap in part"
                raise Error(f"{overlap}; a device takes only separate or identical arrays")

    def submission(self, device: Device, program: bytes | SourceProgram, kernel: str) -> Submission:
        launch = self._launch
        arguments = tuple(
            BufferArgument(self.positions[index])
            if isinstance(argument, np.ndarray)
            else LocalArgument(argument.nbytes)
            if isinstance(argument, Local)
            else _plain(argument)
            for index, argument in enumerate(launch.arguments)
        )
        whole, group, offset = (
            size[: launch.dimensions]
            for size in (launch.global_size, launch.local_size, launch.offset)
        )
        contents = tuple(data.tobytes() for data in self.data)
        return Submission(device, program, kernel, whole, group, offset, arguments, contents)

    def results(self, execution: Execution) -> dict[int, NDArray[np.uint8]]:
        """By parameter."""
        return {
            index: np.frombuffer(execution.buffers[position], np.uint8)
            for index, position in self.positions.items()
        }


def _plain(argument: Argument) -> bytes | None:
    if argument is None or isinstance(argument, bytes):
        return argument
    raise UnsupportedError("images and samplers cannot be sent to a device yet")
