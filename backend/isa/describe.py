"""What an instruction does on its target, and a send's descriptors, in words."""

from backend.abi.interface import KernelInterface
from backend.base.wording import counted, listed
from backend.isa.accumulators import gives_low_half
from backend.isa.image_messages import FILTERING_KINDS, describe_image_access
from backend.isa.instruction import Instruction
from backend.isa.messages import (
    BINDLESS_INDEX,
    LOCAL_MEMORY_INDEX,
    SCRATCH_INDEX,
    STATELESS_INDEXES,
    Kind,
    Layout,
    Message,
)
from backend.isa.opcodes import CARRYING, READING_ACCUMULATOR, MathFunction, Opcode, SyncFunction
from backend.isa.targets import Target

_CONTROL_NAMES = {
    Kind.FENCE: "memory fence",
    Kind.SAMPLER_FLUSH: "flush of the sampler's cache",
    Kind.BARRIER: "barrier",
    Kind.END_OF_THREAD: "end of thread",
}
_ELEMENT_NAMES = {1: "byte", 2: "word", 4: "dword", 8: "qword"}


def summary_of(operation: Opcode | MathFunction | SyncFunction, target: Target) -> str:
    if operation is Opcode.GOTO and not target.goto_takes_passing:
        return "sends lanes to a label: with .b those that pass, and otherwise those that fail"
    return operation.summary


def describe_operation(instruction: Instruction, target: Target) -> str:
    """Such as "dst = src0 + src1"."""
    if instruction.opcode is Opcode.MACH and gives_low_half(instruction, target):
        return f"without {{AccWrEn}}, {Opcode.MACL.summary}"
    subfunction = instruction.subfunction
    function = subfunction if isinstance(subfunction, SyncFunction) else instruction.function
    return summary_of(function or instruction.opcode, target)


def describe_implicit_accumulator(opcode: Opcode) -> str | None:
    """What it does with acc0, if it uses that without naming it."""
    if opcode in READING_ACCUMULATOR:
        return "read without being named"
    return "written without being named" if opcode in CARRYING else None


def describe_send(instruction: Instruction, interface: KernelInterface | None = None) -> str | None:
    """Such as "untyped read of a dword from a[] (buffer 1), 16 lanes". None if it is no send."""
    descriptors = instruction.descriptors
    if descriptors is None:
        return None
    if descriptors.unit is None:
        return "message whose extended descriptor is in a0"
    if not isinstance(descriptors.main, int):
        return f"message to {descriptors.unit}, described by a0"
    message = descriptors.meaning
    if message is None and not isinstance(descriptors.extended, int):
        return f"message to {descriptors.unit}, whose extended descriptor is in a0"
    if message is None:
        return f"{descriptors.family.describe_unknown(descriptors)}, not modelled"
    if message.kind.is_for_image:
        sampler = _sampler_name(message, interface)
        return describe_image_access(message, _image_name(message, interface), sampler)
    return _control_name(message) or _describe_access(message, instruction.exec_size, interface)


def brief_send(instruction: Instruction, interface: KernelInterface | None = None) -> str | None:
    """Such as "read a[]", for a margin. None if it is no send."""
    descriptors = instruction.descriptors
    if descriptors is None:
        return None
    if descriptors.unit is None:
        return "message"
    message = descriptors.meaning
    if message is None:
        return f"to {descriptors.unit.removeprefix('the ')}"
    if name := _control_name(message):
        return name
    if message.kind.is_for_image:
        return f"{_image_verb(message.kind)} {_parameter_name(message, interface) or 'image'}"
    verb = "atomic" if message.operation else "read" if message.kind.reads else "write"
    name = _parameter_name(message, interface)
    return (
        f"{verb} {name}[]"
        if name
        else f"{verb} {_memory(message, interface).removesuffix(' memory')}"
    )


def _control_name(message: Message) -> str | None:
    if message.kind is Kind.FENCE and message.surface == LOCAL_MEMORY_INDEX:
        return "local memory fence"
    return _CONTROL_NAMES.get(message.kind)


def _describe_access(message: Message, exec_size: int, interface: KernelInterface | None) -> str:
    kind = message.kind
    name = _parameter_name(message, interface)
    memory = f"{name}[] ({_memory(message, interface)})" if name else _memory(message, interface)
    verb = "read" if kind.reads else "write"
    preposition = "from" if kind.reads else "to"
    if message.displacement:
        memory += f" at offset {message.displacement}"
    lanes = counted(min(message.lanes, exec_size) if kind.is_lsc else message.lanes, "lane")
    if message.operation:
        operation = message.operation.name.lower().replace("_", " ")
        element = _ELEMENT_NAMES[message.element_size]
        reply = ", returning the old value" if message.replies else ""
        return f"atomic {operation} on a {element} of {memory}{reply}, {lanes}"
    if kind.layout is Layout.UNTYPED:
        return f"untyped {verb} of {_amount(message)} {preposition} {memory}, {lanes}"
    if kind.layout is Layout.VECTOR:
        action = "atomic load" if message.is_atomic_load else "load" if kind.reads else "store"
        return f"{action} of {_amount(message)} {preposition} {memory}, {lanes}"
    if kind.layout in (Layout.BLOCK, Layout.SCRATCH, Layout.TRANSPOSED):
        place = f" at byte {message.scratch_offset}" if kind.layout is Layout.SCRATCH else ""
        return f"block {verb} of {message.element_size} bytes {preposition} {memory}{place}"
    return f"scattered {verb} of {_amount(message)} {preposition} {memory}, {lanes}"


def _amount(message: Message) -> str:
    """What each lane moves, such as "2 dwords", or "dwords 0 and 2" if it skips some."""
    components = message.components
    element = _ELEMENT_NAMES[message.element_size]
    plural = "s" if len(components) > 1 else ""
    if components != tuple(range(len(components))):
        return f"{element}{plural} {listed(map(str, components), 'and')}"
    return f"{len(components)} {element}s" if plural else f"a {element}"


def _memory(message: Message, interface: KernelInterface | None) -> str:
    held = message.surface if message.kind.is_lsc else None
    if message.kind.layout is Layout.SCRATCH or held == SCRATCH_INDEX:
        return "scratch memory"
    if held == BINDLESS_INDEX:
        return "bindless memory"
    if message.kind.is_a64:
        return "A64 memory"
    if message.surface in STATELESS_INDEXES:
        loads_own = interface is not None and (interface.inline_data or interface.skip_offset)
        return "the payload" if loads_own else "stateless memory"
    return "local memory" if message.surface == LOCAL_MEMORY_INDEX else f"buffer {message.surface}"


def _parameter_name(message: Message, interface: KernelInterface | None) -> str | None:
    if interface is None or message.kind.is_a64 or message.kind.layout is Layout.SCRATCH:
        return None
    bound = (each.parameter for each in interface.bindings if each.index == message.surface)
    return next((interface.parameters[index].name for index in bound), None)


def _image_verb(kind: Kind) -> str:
    if kind is Kind.IMAGE_SIZE:
        return "size of"
    return "sample" if kind in FILTERING_KINDS else "read" if kind.reads else "write"


def _image_name(message: Message, interface: KernelInterface | None) -> str:
    if message.surface == BINDLESS_INDEX:
        return "a bindless image"
    name = _parameter_name(message, interface)
    return f"{name} (image {message.surface})" if name else f"image {message.surface}"


def _sampler_name(message: Message, interface: KernelInterface | None) -> str:
    if message.surface == BINDLESS_INDEX and message.has_header:
        return "the sampler that its header names"
    numbered = f"sampler {message.sampler}"
    for each in interface.samplers if interface else ():
        if each.index == message.sampler and interface:
            source = each.source
            name = interface.parameters[source].name if isinstance(source, int) else source
            return f"{name} ({numbered})"
    return numbered
