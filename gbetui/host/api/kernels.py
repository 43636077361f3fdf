"""Kernel objects: their arguments, and what they tell of themselves."""

import math
import weakref
from typing import TypeAlias

from backend.abi import samplers as abi
from backend.abi.arguments import Local
from backend.abi.interface import KernelInterface
from backend.abi.signature import ImageAccess, Parameter, ParameterKind
from backend.base.limits import MAX_ARGUMENT_BYTES
from backend.base.wording import counted, listed
from gbetui.host.api.buffers import Buffer, MemFlag, Memory
from gbetui.host.api.constants import CL, NAMES, ApiError, Status, require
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
from gbetui.host.api.images import Image
from gbetui.host.api.programs import Program
from gbetui.host.api.samplers import Sampler
from gbetui.host.link import WORD_BYTES

# A kernel does not keep its memory objects alive. None is a null pointer.
Value: TypeAlias = "weakref.ref[Memory] | abi.Sampler | Local | bytes | None"

_MAX_NAMES_SHOWN = 8
_QUALIFIERS = {"const": 1 << 0, "restrict": 1 << 1, "volatile": 1 << 2}
_SPACES = {
    ParameterKind.GLOBAL: "GLOBAL",
    ParameterKind.CONSTANT: "CONSTANT",
    ParameterKind.LOCAL: "LOCAL",
    ParameterKind.VALUE: "PRIVATE",
    ParameterKind.IMAGE: "GLOBAL",
    ParameterKind.SAMPLER: "PRIVATE",
}
_FORBIDDING = {ImageAccess.READ_ONLY: MemFlag.WRITE_ONLY, ImageAccess.WRITE_ONLY: MemFlag.READ_ONLY}


class Kernel(HostObject):
    noun = "kernel"
    invalid = Status.INVALID_KERNEL

    def __init__(self, host: Host, program: Program, name: str) -> None:
        super().__init__(host)
        self.program = program
        self.name = name
        self.outline = program.executable.kernels[name]
        self.values: dict[int, Value] = {}  # by parameter
        program.kernels.add(self)

    def interface(self, host: Host) -> KernelInterface:
        interface = self.program.code(host, self.name).executable.interface
        assert interface
        return interface

    def parameter(self, index: int) -> Parameter:
        parameters = self.outline.parameters
        if index >= len(parameters):
            sentence = f"{self.name} has {counted(len(parameters), 'argument')}, so none at {index}"
            raise ApiError(Status.INVALID_ARG_INDEX, sentence)
        return parameters[index]


reference_counted(Kernel, "Kernel")


@entry("clCreateKernel", creates=True)
def create(host: Host, program: Program, address: int) -> Kernel:
    names = [*program.executable.kernels]
    require(address, Status.INVALID_VALUE, "the name is NULL")
    name = host.link.read_string(address).decode(errors="replace")
    if name not in names and name.startswith("_") and name.islower():
        raise ApiError(Status.INVALID_KERNEL_NAME)  # a binding looks up its own attributes so
    if name not in names:
        hint = f", only {listed(names, 'and')}" if 0 < len(names) <= _MAX_NAMES_SHOWN else ""
        raise ApiError(Status.INVALID_KERNEL_NAME, f"the program has no kernel {name!r}{hint}")
    return Kernel(host, program, name)


@entry("clCreateKernelsInProgram")
def create_all(host: Host, program: Program, room: Uint, address: int, count: int) -> None:
    names = program.executable.kernels
    if address:
        sentence = f"the program has {counted(len(names), 'kernel')}, and there is room for {room}"
        require(room >= len(names), Status.INVALID_VALUE, sentence)
        handles = [host.hand_over(Kernel(host, program, name)) for name in names]
        host.link.write(address, ulongs(*handles))
    host.link.write(count, uints(len(names)))


@entry("clCloneKernel", creates=True)
def clone(host: Host, kernel: Kernel) -> Kernel:
    twin = Kernel(host, kernel.program, kernel.name)
    twin.values = dict(kernel.values)
    return twin


@entry("clSetKernelArg")
def set_argument(host: Host, kernel: Kernel, index: Uint, size: int, address: int) -> None:
    parameter = kernel.parameter(index)
    try:
        kernel.values[index] = _value(host, kernel, parameter, size, address)
    except ApiError as error:
        sentence = f"argument {index} of {kernel.name}, {parameter.name}: {error.sentence}"
        raise ApiError(error.status, sentence) from None


def _value(host: Host, kernel: Kernel, parameter: Parameter, size: int, address: int) -> Value:
    if parameter.kind is ParameterKind.LOCAL:
        require(not address, Status.INVALID_ARG_VALUE, "local memory takes a size and NULL")
        require(size, Status.INVALID_ARG_SIZE, "the size of local memory is 0")
        return Local(size)
    require(address or parameter.is_buffer, Status.INVALID_ARG_VALUE, "the value is NULL")
    if parameter.kind is ParameterKind.VALUE:
        return _bytes(host, kernel, parameter, size, address)
    sentence = f"it takes a handle of {WORD_BYTES} bytes, not {size}"
    require(size == WORD_BYTES, Status.INVALID_ARG_SIZE, sentence)
    given = host.link.read_words(address, 1)[0] if address else 0
    if parameter.kind is ParameterKind.SAMPLER:
        return host.find(Sampler, given).argument
    if parameter.image is None:
        return weakref.ref(host.find(Buffer, given)) if given else None
    image = host.find(Image, given)
    sentence = f"it takes an {parameter.image.name}, not an image of the kind {image.layout.kind}"
    require(image.layout.kind is parameter.image.kind, Status.INVALID_ARG_VALUE, sentence)
    access = parameter.image.access
    if flag := image.flags & _FORBIDDING.get(access, 0):
        raise ApiError(
            Status.INVALID_ARG_VALUE, f"it is {access}, and the image CL_MEM_{flag.name}"
        )
    return weakref.ref(image)


def _bytes(host: Host, kernel: Kernel, parameter: Parameter, size: int, address: int) -> bytes:
    """Of a struct, a binary may know only the part that its code reads."""
    is_exact = parameter.dtype is not None or kernel.program.executable.document.is_compiled
    fits = size == parameter.size if is_exact else parameter.size <= size <= MAX_ARGUMENT_BYTES
    require(fits, Status.INVALID_ARG_SIZE, f"it takes {parameter.size} bytes, not {size}")
    return host.link.read(address, parameter.size or size)


@entry("clGetKernelInfo")
def info(host: Host, kernel: Kernel, query: Uint, reply: Reply) -> None:
    has_source = kernel.program.source is not None
    answers = {
        "KERNEL_FUNCTION_NAME": string(kernel.name),
        "KERNEL_NUM_ARGS": uints(len(kernel.outline.parameters)),
        "KERNEL_REFERENCE_COUNT": uints(kernel.references),
        "KERNEL_CONTEXT": handle(kernel.program.context),
        "KERNEL_PROGRAM": handle(kernel.program),
        "KERNEL_ATTRIBUTES": string(kernel.outline.attributes if has_source else ""),
    }
    reply.look_up(query, answers)


@entry("clGetKernelArgInfo")
def argument_info(host: Host, kernel: Kernel, index: Uint, query: Uint, reply: Reply) -> None:
    parameter = kernel.parameter(index)
    sentence = f"the binary of {kernel.name} does not describe its arguments"
    require(parameter.type_name, Status.KERNEL_ARG_INFO_NOT_AVAILABLE, sentence)
    qualifiers = "".join(kernel.outline.qualifiers[index : index + 1]).split()
    if parameter.is_buffer and parameter.read_only:
        qualifiers.append("const")
    access = parameter.image.access.name if parameter.image else "NONE"
    answers = {
        "KERNEL_ARG_ADDRESS_QUALIFIER": uints(CL[f"KERNEL_ARG_ADDRESS_{_SPACES[parameter.kind]}"]),
        "KERNEL_ARG_ACCESS_QUALIFIER": uints(CL[f"KERNEL_ARG_ACCESS_{access}"]),
        "KERNEL_ARG_TYPE_NAME": string(parameter.type_name),
        "KERNEL_ARG_TYPE_QUALIFIER": ulongs(sum(_QUALIFIERS.get(q, 0) for q in set(qualifiers))),
        "KERNEL_ARG_NAME": string(parameter.name),
    }
    reply.look_up(query, answers)


def max_group_size(host: Host, interface: KernelInterface) -> int:
    required = interface.required_group_size
    return math.prod(required) if required else host.target.max_work_group_size


def local_memory(kernel: Kernel, interface: KernelInterface) -> int:
    """Its own, and that of the arguments which have been set."""
    sizes = (each.nbytes for each in kernel.values.values() if isinstance(each, Local))
    return interface.local_memory + sum(sizes)


@entry("clGetKernelWorkGroupInfo")
def group_info(host: Host, kernel: Kernel, device: int, query: Uint, reply: Reply) -> None:
    if device:
        host.find(Device, device)
    interface = kernel.interface(host)
    answers = {
        "KERNEL_WORK_GROUP_SIZE": ulongs(max_group_size(host, interface)),
        "KERNEL_COMPILE_WORK_GROUP_SIZE": ulongs(*interface.required_group_size or (0, 0, 0)),
        "KERNEL_LOCAL_MEM_SIZE": ulongs(local_memory(kernel, interface)),
        "KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE": ulongs(interface.simd),
        "KERNEL_PRIVATE_MEM_SIZE": ulongs(interface.private_memory),
        "KERNEL_SPILL_MEM_SIZE_INTEL": ulongs(interface.scratch_memory),
    }
    reply.look_up(query, answers)


@entry("clGetKernelSubGroupInfo", "clGetKernelSubGroupInfoKHR")
def sub_group_info(
    host: Host, kernel: Kernel, device: int, query: Uint, size: int, given: int, reply: Reply
) -> None:
    if device:
        host.find(Device, device)
    interface = kernel.interface(host)
    simd = interface.simd
    largest = max_group_size(host, interface)

    def inputs(most: int) -> tuple[int, ...]:
        count, rest = divmod(size, WORD_BYTES)
        sentence = f"CL_{NAMES[query]} takes from 1 to {most} sizes"
        require(given and not rest and 1 <= count <= most, Status.INVALID_VALUE, sentence)
        return host.link.read_words(given, count)

    def sub_group_size() -> bytes:
        inputs(3)  # it is the same for any local size
        return ulongs(simd)

    def local_size() -> bytes:
        items = inputs(1)[0] * simd
        dimensions = min(reply.room // WORD_BYTES, 3) or 1
        sizes = interface.required_group_size or (items, 1, 1)
        is_possible = 0 < items <= largest + simd - 1 and math.prod(sizes) > items - simd
        return ulongs(*(sizes if is_possible else (0, 0, 0))[:dimensions])

    is_required = "intel_reqd_sub_group_size" in kernel.outline.attributes
    answers: Info = {
        "KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE": sub_group_size,
        "KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE": lambda: ulongs(-(-math.prod(inputs(3)) // simd)),
        "KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT": local_size,
        "KERNEL_MAX_NUM_SUB_GROUPS": ulongs(-(-largest // simd)),
        "KERNEL_COMPILE_NUM_SUB_GROUPS": ulongs(0),
        "KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL": ulongs(simd if is_required else 0),
    }
    reply.look_up(query, answers)
