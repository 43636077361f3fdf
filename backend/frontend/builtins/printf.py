"""`printf`. A lane appends a record to the driver's buffer, and the host formats it later."""

import re
from collections.abc import Iterator

from backend.abi.interface import PayloadKind
from backend.abi.printf import BUFFER_BYTES, NUMBER_TAGS, POINTER_TAG, STRING_TAG, argument_letters
from backend.base.errors import UnsupportedError
from backend.frontend.builtins.call import Call, CallArgument, Handlers
from backend.frontend.llvm import types
from backend.frontend.llvm.module import Module
from backend.frontend.translate import atomics, memory
from backend.frontend.translate.datum import Datum, from_bits, from_elements
from backend.ir.function import Input
from backend.ir.instruction import Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Constant
from backend.isa.messages import AtomicOperation

PRINTF = Handlers()

_DWORD = types.Integer(32)
_TAGS: dict[types.Type, tuple[int, int]] = {
    types.Integer(8): NUMBER_TAGS["b"],
    types.Integer(16): NUMBER_TAGS["h"],
    types.Integer(32): NUMBER_TAGS["i"],
    types.Integer(64): NUMBER_TAGS["q"],
    types.Float(32): NUMBER_TAGS["f"],
    types.Float(64): NUMBER_TAGS["d"],
}
_NEEDS_LITERAL = re.compile(rb"\\|%[-+ #0-9.]*p")
_CONSTANT_POINTER = types.Pointer(space=2)


@PRINTF.of("printf")
def _printf(call: Call) -> Datum:
    b = call.b
    format, *arguments = call.arguments
    text = format.text()
    letters = [""] * len(arguments) if text is None else argument_letters(text.decode("latin-1"))
    parts = [_string(call, format)]
    if text is None and any(map(_NEEDS_LITERAL.search, _strings_of(call.module))):
        raise UnsupportedError(
            "printf's format must be a literal here, as a string of the program holds \\ or %p"
        )
    # A driver would take a surplus argument for the start of the next record.
    for argument, letter in zip(arguments, letters, strict=False):
        parts += _tagged(call, argument, as_pointer=letter == "p")
    record_type = types.Struct(tuple(part.type for part in parts), packed=True)
    size = Constant(record_type.size, Family.DWORD)

    buffer = b.input(Input(PayloadKind.PRINTF_BUFFER), Family.QWORD, "printf_buffer")
    start = memory.MemoryRef(buffer, Space.GLOBAL, 4)
    offset = atomics.atomic(b, call.storage, AtomicOperation.ADD, Family.DWORD, start, [size])
    fits = b.op(Opcode.LE, Type.UINT32, offset, BUFFER_BYTES - size.bits)
    with b.when(fits):
        place = memory.MemoryRef(start.moved(b, offset).pointer, Space.GLOBAL, 4)
        memory.store(b, place, from_elements(record_type, (part.leaves for part in parts)))
    return call.result(b.op(Opcode.SEL, Type.INT32, fits, 0, -1))


def _strings_of(module: Module) -> Iterator[bytes]:
    for name, line in module.lines.items():
        initializer = module.variable(name).initializer if 'i8] c"' in line else None
        if initializer and isinstance(initializer.value, bytes):
            yield initializer.value


def _string(call: Call, argument: CallArgument) -> Datum:
    text = argument.text()
    if text is None:
        return Datum(argument.type, (call.storage.as_string(argument.datum().value),))
    if argument is call.arguments[0]:
        text = text.replace(b"\\", b"\\\\")  # the host reads a format's escapes a second time
        return Datum(argument.type, (call.storage.format(text, call.b.parent.location),))
    return Datum(argument.type, (call.storage.string(text),))


def _tagged(call: Call, argument: CallArgument, as_pointer: bool) -> list[Datum]:
    if argument.type == _CONSTANT_POINTER and not as_pointer:
        return [from_bits(_DWORD, STRING_TAG), _string(call, argument)]
    datum = argument.datum()
    if isinstance(datum.type, types.Pointer):
        return [from_bits(_DWORD, POINTER_TAG), datum]
    if not isinstance(datum.type, types.Scalar | types.Vector):
        raise UnsupportedError("printf cannot print a struct")
    if datum.element == types.Float(16):
        widened = (call.b.convert(Type.FLOAT, Type.HALF, leaf) for leaf in datum.leaves)
        datum = from_elements(types.shaped_like(datum.type, types.Float(32)), widened)
    if datum.element not in _TAGS:
        raise UnsupportedError(f"printf cannot print a value of {datum.element.bits} bits")
    count = len(datum.leaves)
    is_vector = isinstance(datum.type, types.Vector)
    scalar_tag, vector_tag = _TAGS[datum.element]
    heading = [vector_tag, count] if is_vector else [scalar_tag]
    padding = types.Array(count * max(4 - datum.element.size, 0), types.Integer(8))
    packed = Datum(types.Array(count, datum.element), datum.leaves)
    return [*(from_bits(_DWORD, number) for number in heading), packed, from_bits(padding, 0)]
