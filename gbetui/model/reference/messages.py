"""A send's two descriptors, and the messages that they ask for."""

from backend.base.wording import counted
from backend.isa import messages
from backend.isa.describe import unit_name
from backend.isa.instruction import Descriptors
from backend.isa.messages import Bits, Kind, Layout, decode_message
from gbetui.model.reference.topics import Fact, Topic

_LAYOUTS = {
    Layout.UNTYPED: "Each lane gives its own address, a multiple of 4, and moves up to four "
    "dwords from there on, named x, y, z and w.",
    Layout.BYTE_SCATTERED: "Each lane gives its own address, of any alignment, and moves 1, 2 or "
    "4 bytes. In the registers they take a dword a lane all the same.",
    Layout.SCATTERED: "Each lane gives its own address, and moves bytes, dwords or qwords.",
    Layout.ATOMIC: "Each lane changes the value at its own address in one indivisible step, and "
    "may get the old value back.",
    Layout.BLOCK: "Moves one run of bytes for the whole thread. The address is in a header "
    "register, and the execution mask is ignored.",
    Layout.SCRATCH: "Moves whole registers to or from the thread's own scratch memory. That is "
    "where values go that do not fit the register file.",
}
_CONTROLS = {
    Kind.FENCE: "Orders the thread's earlier memory accesses before its later ones.",
    Kind.BARRIER: "Tells the gateway that this thread has reached the barrier. A wait follows.",
    Kind.END_OF_THREAD: "Tells the thread spawner that the thread is done. It sends a copy of r0.",
}
_A64 = " Addresses are 64-bit pointers."
_BOUND = (
    " An address is an offset into the buffer that the binding table index names; index"
    f" {messages.LOCAL_MEMORY_INDEX} is local memory."
)

DESCRIPTOR = Topic(
    "descriptor",
    "message",
    "A send's last operand. It says what is asked of the shared function, and how many registers "
    "go out and come back. In a0, it is computed while the kernel runs.",
)
EXTENDED_DESCRIPTOR = Topic(
    "extended descriptor",
    "message",
    "Names the shared function that gets the message: a unit outside the thread, such as a data "
    "port, which reaches memory. For sends, it also holds the length of src1.",
)
MESSAGE_OPERAND = Topic(
    "payload",
    "message",
    "A send's operands have no regions. Each is a run of whole registers, whose length stands in "
    "the descriptors.",
)


def message_entry(kind: Kind) -> Topic:
    text = _CONTROLS.get(kind) or _LAYOUTS[kind.layout]
    if kind.layout not in (Layout.CONTROL, Layout.SCRATCH):
        text += _A64 if kind.is_a64 else _BOUND
    name = kind.name.lower().replace("_", " ").replace("a64", "A64")
    return Topic(name, "message", text, [("Goes to", unit_name(kind.function))])


def _field(bits: Bits, meaning: str) -> Fact:
    return f"Bit {bits.low}" if bits.high == bits.low else f"Bits {bits.high}:{bits.low}", meaning


def descriptor_entry(descriptors: Descriptors) -> Topic:
    extended = descriptors.extended
    word = descriptors.message
    if not isinstance(word, int):
        return DESCRIPTOR
    message = decode_message(extended, word) if isinstance(extended, int) else None
    facts = [
        _field(bits, f"{counted(bits.read(word), 'register')} {where}")
        for bits, where in (
            (messages.PAYLOAD_LENGTH, "sent from src0"),
            (messages.RESPONSE_LENGTH, "returned to dst"),
        )
    ]
    facts.append(
        _field(messages.HAS_HEADER, ("no header", "a header")[messages.HAS_HEADER.read(word)])
    )
    if message is None:
        return DESCRIPTOR._replace(facts=facts)
    kind = message.kind
    if kind.layout not in (Layout.CONTROL, Layout.SCRATCH):
        facts.append(_field(messages.MESSAGE_TYPE, f"message type 0x{kind.type:02X}"))
        if not kind.is_a64:
            facts.append(_field(messages.SURFACE, f"binding table index {message.surface}"))
    return message_entry(kind)._replace(facts=facts)


def extended_entry(descriptors: Descriptors) -> Topic:
    word = descriptors.extended
    if not isinstance(word, int):
        return EXTENDED_DESCRIPTOR
    facts = [_field(messages.SHARED_FUNCTION, unit_name(word))]
    if messages.END_OF_THREAD.read(word):
        facts.append(_field(messages.END_OF_THREAD, "the thread ends"))
    if length := messages.SECOND_PAYLOAD_LENGTH.read(word):
        sent = f"{counted(length, 'register')} sent from src1"
        facts.append(_field(messages.SECOND_PAYLOAD_LENGTH, sent))
    return EXTENDED_DESCRIPTOR._replace(facts=facts)
