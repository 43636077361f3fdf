"""A send's two descriptors, and the messages that they ask for."""

from backend.isa import messages
from backend.isa.messages import Bits, Descriptors, Kind, Layout, MessageFamily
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
    Layout.VECTOR: "Each lane gives its own address, and moves a byte, a word, or up to eight "
    "dwords or qwords from there on. In the registers, each element has a block of its own.",
    Layout.TRANSPOSED: "Moves one run of dwords or qwords for the whole thread, from a single "
    "address. Intel calls it a transposed message.",
    Layout.TYPED: "Each lane gives the integer coordinates of a texel, and moves its R, G, B and "
    "A, a dword each. The unit converts them from or to the image's format.",
    Layout.MEDIA: "Moves a rectangle of an image's bytes for the whole thread, without "
    "conversion. A header register has its corner and its size.",
}
_BY_KIND = {
    Kind.SAMPLE: "Each lane gives float coordinates. The sampler finds the texels there by its "
    "addressing mode, filters them, and returns R, G, B and A.",
    Kind.SAMPLE_LEVEL: "A sample whose lanes also give a mipmap level. In OpenCL that is 0.",
    Kind.TEXEL_LOAD: "Each lane gives integer coordinates, and the sampler returns that texel's "
    "R, G, B and A. Outside the image, it returns the border colour.",
    Kind.TEXEL_LOAD_LEVEL: "A texel load that also takes a mipmap level. In OpenCL that is 0.",
    Kind.IMAGE_SIZE: "Asks the sampler for an image's width, height and depth or layers.",
    Kind.SAMPLER_FLUSH: "Empties the sampler's cache, so that it sees what was written to images.",
    Kind.FENCE: "Orders the thread's earlier memory accesses before its later ones.",
    Kind.BARRIER: "Tells the gateway that this thread has reached the barrier. A wait follows.",
    Kind.END_OF_THREAD: "Says that the thread is done. It sends a copy of r0.",
}
_A64 = " Addresses are 64-bit pointers."
_BOUND = (
    " An address is an offset into the buffer that the binding table index names; index"
    f" {messages.LOCAL_MEMORY_INDEX} is local memory."
)
_OFFSETS = (
    " An address is an offset: with send.slm into local memory, and otherwise into the surface"
    " that the extended descriptor names. That is an index of the binding table, or in a0 the"
    " place of a bindless buffer or of scratch memory."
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
LOAD_STORE_CACHE = Topic(
    "LSC",
    "message",
    "The load/store cache, which takes loads, stores, atomics and fences in one format: send.ugm "
    "for global memory, send.slm for local memory and send.tgm for images. Its messages have no "
    "header, and the execution size says how many lanes they have.",
)
BINDLESS = Topic(
    "bindless",
    "message",
    "A buffer that has no index in the binding table. The kernel gets the place of its surface "
    "state as an argument, and moves that to a0, which the send names as its extended descriptor.",
)


def message_topic(kind: Kind, family: MessageFamily) -> Topic:
    text = _BY_KIND.get(kind) or _LAYOUTS[kind.layout]
    if kind.layout not in (Layout.CONTROL, Layout.SCRATCH) and not kind.is_for_image:
        text += _A64 if kind.is_a64 else _OFFSETS if kind.is_lsc else _BOUND
    return Topic(kind.title, "message", text, [("Goes to", family.unit_of(kind))])


def _field(bits: Bits, meaning: str) -> Fact:
    return f"Bit {bits.low}" if bits.high == bits.low else f"Bits {bits.high}:{bits.low}", meaning


def descriptor_topic(descriptors: Descriptors) -> Topic:
    if not isinstance(descriptors.main, int):
        return DESCRIPTOR
    family = descriptors.family
    message = descriptors.meaning
    topic = message_topic(message.kind, family) if message else DESCRIPTOR
    return topic._replace(facts=[_field(*each) for each in family.explain_main(descriptors)])


def extended_topic(descriptors: Descriptors) -> Topic:
    if not isinstance(descriptors.extended, int):
        return EXTENDED_DESCRIPTOR
    facts = [_field(*each) for each in descriptors.family.explain_extended(descriptors)]
    return EXTENDED_DESCRIPTOR._replace(facts=facts)
