"""Program objects, and what they tell of themselves. program_builds.py builds them."""

import weakref
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from backend.abi.interface import Segment
from backend.base.errors import Error
from backend.base.limits import MAX_SPIRV_BYTES
from backend.base.reading import MAX_FILE_BYTES
from gbetui.host.api.constants import CL, ApiError, Status, require
from gbetui.host.api.contexts import Context
from gbetui.host.api.entries import (
    Info,
    Reply,
    Uint,
    entry,
    handle,
    reference_counted,
    string,
    uints,
    ulongs,
)
from gbetui.host.api.host import Device, Host, HostObject
from gbetui.host.link import WORD_BYTES
from gbetui.host.recipes import BinaryType, Recipe, read_binary
from gbetui.host.specialisation import Specialisable

if TYPE_CHECKING:  # a program that builds nothing starts without the compiler
    from gbetui.host.building import Build
    from gbetui.run.code import KernelCode


class BuildStatus(IntEnum):
    SUCCESS = 0
    NONE = -1
    ERROR = -2


class Program(HostObject):
    noun = "program"
    invalid = Status.INVALID_PROGRAM

    def __init__(self, host: Host, context: Context) -> None:
        super().__init__(host)
        self.context = context
        self.source: bytes | None = None
        self.il = b""
        self.specialised: Specialisable | None = None
        self.recipe: Recipe | None = None
        self.build: Build | None = None  # once it is an executable
        self.status = BuildStatus.NONE
        self.options = b""
        self.log = ""
        self.variables: NDArray[np.uint8] | None = None  # kept from one launch to the next
        self.kernels: weakref.WeakSet[HostObject] = weakref.WeakSet()

    @property
    def executable(self) -> "Build":
        if self.build is None:
            raise ApiError(Status.INVALID_PROGRAM_EXECUTABLE, "the program has not been built")
        return self.build

    def code(self, host: Host, name: str) -> "KernelCode":
        """A kernel can still fail here, as it gets its Gen code only when it is needed."""
        try:
            return self.executable.code(name)
        except Error as error:
            host.launcher.fail(error, name)
            raise ApiError(Status.INVALID_PROGRAM_EXECUTABLE) from None


reference_counted(Program, "Program")


@entry("clCreateProgramWithSource", creates=True)
def create_with_source(
    host: Host, context: Context, count: Uint, strings: int, lengths: int
) -> Program:
    require(count and strings, Status.INVALID_VALUE, "the list of strings is empty")
    link = host.link
    addresses = link.read_words(strings, count)
    require(all(addresses), Status.INVALID_VALUE, "one of the strings is NULL")
    sizes = link.read_words(lengths, count) if lengths else [0] * count
    sentence = f"the strings have {sum(sizes):,} bytes, and the limit is {MAX_FILE_BYTES:,}"
    require(sum(sizes) <= MAX_FILE_BYTES, Status.INVALID_VALUE, sentence)
    pairs = zip(addresses, sizes, strict=True)
    pieces = (link.read(at, size) if size else link.read_string(at) for at, size in pairs)
    program = Program(host, context)
    # Hosts often count the terminator, or give the size of an array that the text does not fill.
    program.source = b"".join(piece.partition(b"\0")[0] for piece in pieces)
    return program


@entry("clCreateProgramWithIL", creates=True)
def create_with_il(host: Host, context: Context, address: int, size: int) -> Program:
    from backend.frontend.spirv.binary import decode

    sentence = f"a module has from 1 to {MAX_SPIRV_BYTES:,} bytes, not {size:,}"
    require(address, Status.INVALID_VALUE, "the module is NULL")
    require(0 < size <= MAX_SPIRV_BYTES, Status.INVALID_VALUE, sentence)
    program = Program(host, context)
    program.il = host.link.read(address, size)
    try:
        if error := decode(program.il, "the module").error:
            raise error
    except Error as error:
        raise ApiError(Status.INVALID_VALUE, error.message) from None
    return program


@entry("clSetProgramSpecializationConstant")
def specialise(host: Host, program: Program, spec_id: Uint, size: int, value: int) -> None:
    require(program.il, Status.INVALID_PROGRAM, "the program was not made from SPIR-V")
    module = program.specialised = program.specialised or Specialisable(program.il)
    require(spec_id in module.sizes, Status.INVALID_SPEC_ID, f"no constant has the id {spec_id}")
    require(value, Status.INVALID_VALUE, "the value is NULL")
    sentence = f"the constant has {module.sizes[spec_id]} bytes, not {size}"
    require(size == module.sizes[spec_id], Status.INVALID_VALUE, sentence)
    module.set(spec_id, host.link.read(value, size))


@entry("clCreateProgramWithBinary", creates=True)
def create_with_binary(
    host: Host,
    context: Context,
    count: Uint,
    devices: int,
    lengths: int,
    binaries: int,
    statuses: int,
) -> Program:
    require(count and devices, Status.INVALID_VALUE, "the list of devices is empty")
    host.check_devices(count, devices)
    require(lengths and binaries, Status.INVALID_VALUE, "the binaries or their lengths are NULL")
    (size,) = host.link.read_words(lengths, 1)
    (address,) = host.link.read_words(binaries, 1)
    program = Program(host, context)
    try:
        require(size and address, Status.INVALID_VALUE, "the binary is empty")
        require(size <= MAX_FILE_BYTES, Status.INVALID_BINARY, f"it has {size:,} bytes")
        program.recipe = _recipe_in(host, host.link.read(address, size))
    except ApiError as error:
        host.link.write(statuses, uints(*[error.status] * count))
        raise
    host.link.write(statuses, uints(*[Status.SUCCESS] * count))
    return program


def _recipe_in(host: Host, binary: bytes) -> Recipe:
    from backend.encode.binaries import is_container
    from gbetui.host.building import Build

    try:
        recipe = read_binary(binary)
        if recipe.gen_binary and not is_container(binary):
            raise Error("it is neither gbetui's nor one for an Intel GPU")
        if recipe.gen_binary:
            Build(recipe, host.settings)
    except Error as error:
        raise ApiError(
            Status.INVALID_BINARY, f"the binary cannot be used: {error.message}"
        ) from None
    return recipe


@entry("clGetProgramInfo")
def info(host: Host, program: Program, query: Uint, reply: Reply) -> None:
    def binary() -> bytes:
        return program.recipe.to_binary() if program.recipe else b""

    if query == CL["PROGRAM_BINARIES"]:  # the host passes a pointer to where it wants each
        reply.require_room(WORD_BYTES)
        if reply.address:
            host.link.write(host.link.read_words(reply.address, 1)[0], binary())
        host.link.write(reply.size_address, ulongs(WORD_BYTES))
        return
    answers: Info = {
        "PROGRAM_REFERENCE_COUNT": uints(program.references + len(program.kernels)),
        "PROGRAM_CONTEXT": handle(program.context),
        "PROGRAM_NUM_DEVICES": uints(1),
        "PROGRAM_DEVICES": handle(host.device),
        "PROGRAM_SOURCE": (program.source or b"") + b"\0",
        "PROGRAM_IL": program.il,
        "PROGRAM_BINARY_SIZES": lambda: ulongs(len(binary())),
        "PROGRAM_NUM_KERNELS": lambda: ulongs(len(program.executable.kernels)),
        "PROGRAM_KERNEL_NAMES": lambda: string(";".join(program.executable.kernels)),
        "PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT": uints(False),
        "PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT": uints(False),
    }
    reply.look_up(query, answers)


@entry("clGetProgramBuildInfo")
def build_info(host: Host, program: Program, device: Device, query: Uint, reply: Reply) -> None:
    def variable_bytes() -> bytes:
        names = program.build.kernels if program.build else ()
        segments = (program.code(host, name).executable.segments for name in names)
        return ulongs(max((len(each.get(Segment.GLOBALS, b"")) for each in segments), default=0))

    answers: Info = {
        "PROGRAM_BUILD_STATUS": uints(program.status),
        "PROGRAM_BUILD_OPTIONS": program.options + b"\0",
        "PROGRAM_BUILD_LOG": string(program.log),
        "PROGRAM_BINARY_TYPE": uints(program.recipe.type if program.recipe else BinaryType.NONE),
        "PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE": variable_bytes,
    }
    reply.look_up(query, answers)
