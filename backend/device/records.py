"""What passes between gbetui and the child process."""

from dataclasses import dataclass
from typing import NamedTuple

COMPILING = "compiling the source"
LOADING = "loading the binary"
PREPARATIONS = (COMPILING, LOADING)


@dataclass(frozen=True, slots=True)
class Device:
    number: int  # its place in the list of all platforms' devices
    name: str
    platform: str
    vendor: str  # of the platform
    driver: str  # its version
    kind: str  # "GPU", "CPU" or "accelerator"
    address_bits: int
    is_intel_gpu: bool = False  # behind Intel's own driver, the one that loads a zebin
    generation: int | None = None
    is_capturing: bool = False  # its driver writes submissions to a file, and executes nothing
    family: str | None = None  # such as "Xe-LP"
    target: str | None = None  # the name of the one whose code it runs, if gbetui compiles for it

    @property
    def runs_our_code(self) -> bool:
        return self.target is not None


class SourceProgram(NamedTuple):
    """OpenCL C, for the driver's own compiler."""

    text: str
    options: tuple[str, ...]
    folders: tuple[str, ...] = ()  # of its includes


class BufferArgument(NamedTuple):
    position: int  # in `Submission.buffers`; aliased arguments share one


class LocalArgument(NamedTuple):
    size: int


class ImageArgument(NamedTuple):
    position: int  # of its texels, in `Submission.buffers`
    kind: str
    extents: tuple[int, ...]  # x first, and an array's layers last
    format: tuple[int, int]  # OpenCL's constants for the order and the type


class SamplerArgument(NamedTuple):
    normalized: bool
    addressing: str
    filter: str


DeviceArgument = BufferArgument | LocalArgument | ImageArgument | SamplerArgument | bytes | None


@dataclass(frozen=True, slots=True)
class Submission:
    device: Device
    program: bytes | SourceProgram  # a zebin, or source
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    offset: tuple[int, ...]
    arguments: tuple[DeviceArgument, ...]
    buffers: tuple[bytes, ...]


@dataclass(frozen=True, slots=True)
class Execution:
    """What a kernel left behind. A submission that nothing executed gives None instead."""

    buffers: tuple[bytearray, ...]
    seconds: float | None  # by the device's own clock, if it has one
    output: str  # of printf


class Activity(NamedTuple):
    """Sent before each call that may never return."""

    description: str


class DriverFailure(NamedTuple):
    cause: str
    log: str = ""
