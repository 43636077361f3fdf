"""A send's descriptors, in words."""

from backend.abi.interface import KernelInterface
from backend.isa.instruction import Instruction
from backend.isa.messages import (
    LOCAL_MEMORY_INDEX,
    MESSAGE_TYPE,
    SHARED_FUNCTION,
    STATELESS_INDEXES,
    Kind,
    Layout,
    Message,
    SharedFunction,
    decode_message,
)
from backend.isa.printer import CHANNEL_NAMES

_UNIT_NAMES = {
    0x0: "the null function",
    0x2: "the sampler",
    0x3: "the gateway",
    0x4: "the sampler cache",
    0x5: "the render cache",
    0x6: "the unified return buffer",
    0x7: "the thread spawner",
    0x8: "the motion estimator",
    0x9: "the constant cache",
    0xA: "data port 0",
    0xB: "the pixel interpolator",
    0xC: "data port 1",
    0xD: "the check and refinement engine",
}
_DATA_PORTS = (SharedFunction.DATA_PORT_0, SharedFunction.DATA_PORT_1)
_CONTROL_NAMES = {
    Kind.FENCE: "memory fence",
    Kind.BARRIER: "barrier",
    Kind.END_OF_THREAD: "end of thread",
}
_ELEMENT_NAMES = {1: "byte", 2: "word", 4: "dword", 8: "qword"}


def describe_send(instruction: Instruction, interface: KernelInterface | None = None) -> str | None:
    """Such as "untyped read of x from buffer 1 (a), 16 lanes". None if it is no send."""
    descriptors = instruction.descriptors
    if descriptors is None:
        return None
    if not isinstance(descriptors.extended, int):
        return "message whose extended descriptor is in a0"
    if not isinstance(descriptors.message, int):
        return f"message to {unit_name(descriptors.extended)}, described by a0"
    message = decode_message(descriptors.extended, descriptors.message)
    if message is None:
        has_type = SHARED_FUNCTION.read(descriptors.extended) in _DATA_PORTS
        type = f" of type 0x{MESSAGE_TYPE.read(descriptors.message):02X}" if has_type else ""
        return f"message{type} to {unit_name(descriptors.extended)}, not modelled"
    return _CONTROL_NAMES.get(message.kind) or _describe_access(message, interface)


def brief_send(instruction: Instruction, interface: KernelInterface | None = None) -> str | None:
    """Such as "read a[]", for a margin. None if it is no send."""
    descriptors = instruction.descriptors
    if descriptors is None:
        return None
    if not isinstance(descriptors.extended, int):
        return "message"
    message = None
    if isinstance(descriptors.message, int):
        message = decode_message(descriptors.extended, descriptors.message)
    if message is None:
        return f"to {unit_name(descriptors.extended).removeprefix('the ')}"
    if message.kind in _CONTROL_NAMES:
        return _CONTROL_NAMES[message.kind]
    verb = "atomic" if message.operation else "read" if message.kind.reads else "write"
    name = _parameter_name(message, interface)
    return f"{verb} {name}[]" if name else f"{verb} {_memory(message).removesuffix(' memory')}"


def unit_name(extended_descriptor: int) -> str:
    number = SHARED_FUNCTION.read(extended_descriptor)
    return _UNIT_NAMES.get(number, f"the reserved function {number}")


def _describe_access(message: Message, interface: KernelInterface | None) -> str:
    kind = message.kind
    name = _parameter_name(message, interface)
    memory = f"{_memory(message)} ({name})" if name else _memory(message)
    verb, preposition = ("read", "from") if kind.reads else ("write", "to")
    lanes = f"{message.lanes} lanes"
    if message.operation:
        operation = message.operation.name.lower().replace("_", " ")
        element = _ELEMENT_NAMES[message.element_size]
        reply = ", returning the old value" if message.replies else ""
        return f"atomic {operation} on a {element} of {memory}{reply}, {lanes}"
    if kind.layout is Layout.UNTYPED:
        components = "".join(CHANNEL_NAMES[component] for component in message.components)
        return f"untyped {verb} of {components} {preposition} {memory}, {lanes}"
    if kind.layout in (Layout.BLOCK, Layout.SCRATCH):
        place = f" at byte {message.scratch_offset}" if kind.layout is Layout.SCRATCH else ""
        return f"block {verb} of {message.element_size} bytes {preposition} {memory}{place}"
    count = len(message.components)
    element = _ELEMENT_NAMES[message.element_size]
    amount = f"a {element}" if count == 1 else f"{count} {element}s"
    return f"scattered {verb} of {amount} {preposition} {memory}, {lanes}"


def _memory(message: Message) -> str:
    if message.kind.layout is Layout.SCRATCH:
        return "scratch memory"
    if message.kind.is_a64:
        return "A64 memory"
    if message.surface in STATELESS_INDEXES:
        return "stateless memory"
    return "local memory" if message.surface == LOCAL_MEMORY_INDEX else f"buffer {message.surface}"


def _parameter_name(message: Message, interface: KernelInterface | None) -> str | None:
    if interface is None or message.kind.is_a64 or message.kind.layout is Layout.SCRATCH:
        return None
    bound = (each.parameter for each in interface.bindings if each.index == message.surface)
    return next((interface.parameters[index].name for index in bound), None)
