"""The fields of an encoded instruction. Their places and values come from the decoder."""

import re

from backend.encode.fields import UNUSED, BitField
from gbetui.model.reference import syntax, xe_syntax
from gbetui.model.reference.topics import Topic

_INDEX = "In a compacted instruction, an index into a table that is built into the hardware."
_TEXTS = {  # by the field's name, without its operand
    "opcode": "Which operation it is. That also decides how the other bits are laid out.",
    "access mode": "Align1 has regions. Align16 has write masks and swizzles, and is the mode of "
    "every 3-source instruction.",
    "lane offset": syntax.CHANNEL_OFFSET.text,
    "thread control": "Whether the thread must keep running after this instruction, or yield.",
    "predicate": "Whether the flag decides which lanes act, and how its bits are combined.",
    "predicate inverted": "Set for ~: the lanes whose flag bit is clear act.",
    "execution size": "The number of lanes, as a power of two.",
    "condition": "What is tested, to set the flag or to choose a source.",
    "condition or function": "The condition; for math, the function.",
    "math function": "Which function math computes. It takes the bits of the condition.",
    "branch control": "Set for the .b forms of if, else and goto.",
    "compacted": "Set if the instruction has 8 bytes rather than 16. It is bit 29 in both forms.",
    "saturate": syntax.SATURATE.text,
    "flag": "The flag that the predicate reads and the condition writes. One field serves both.",
    "ignore mask (W)": syntax.NO_MASK.text,
    "end of thread": syntax.OPTIONS["EOT"].text,
    "file": "Whether the operand is a general register, an architecture register or an immediate.",
    "type": "How the operand's bytes are read.",
    "source type": "The type of the sources, which a 3-source instruction stores once.",
    "execution type": "Whether the types of the three sources and dst are floats or integers.",
    "immediate type": "The immediate's type. Immediates number their types unlike registers.",
    "register": "The register's number.",
    "byte offset": "Where in its register the operand starts. Assembly counts that in elements.",
    "subregister": "Where in its register the operand starts.",
    "addressing": "Whether the register is named here, or addressed through a0.",
    "address register": "The word of a0 that holds an indirect operand's address.",
    "indirect offset": "Bytes to add to the address in a0.",
    "write mask": "Which lanes of each four are written.",
    "swizzle": "Which element each lane of four reads, in two bits a lane.",
    "macro register": syntax.MACRO_REGISTER.text,
    "stride": "Elements from one lane's result to the next one's.",
    "horizontal stride": "H of the region <V;W,H>: elements from lane to lane within a row.",
    "width": "W of the region <V;W,H>: the lanes in a row.",
    "vertical stride": "V of the region <V;W,H>: elements from row to row.",
    "absolute": syntax.MODIFIERS["(abs)"].text,
    "negate": "Negates the source; in a logic opcode, inverts its bits.",
    "replicate": "Set if every lane reads the same element.",
    "immediate": "The constant itself. A 16-bit one in a field of 32 bits is stored twice.",
    "13-bit immediate": "The constant of a compacted instruction. Its sign fills the other bits.",
    "shared function": "The unit that gets the message. It takes the bits of the condition.",
    "message descriptor": "What the message asks for, and the lengths of message and reply.",
    "message descriptor in a0.0": "Set if the descriptor is computed at run time.",
    "extended descriptor 31:16": "The upper half of the extended descriptor.",
    "extended descriptor in a0": "Set if the extended descriptor is computed at run time.",
    "extended descriptor register": "The dword of a0 that holds the extended descriptor.",
    "length": "How many registers the second payload has.",
    "JIP": f"{syntax.JIP.text} It counts from the branch; for jmpi before Xe, from its end.",
    "UIP": f"{syntax.UIP.text} It counts from the branch.",
    "control index": f"{_INDEX} Its entry holds the execution size, predicate and other controls.",
    "type index": f"{_INDEX} Its entry holds the operands' files and types, and dst's stride.",
    "subregister index": f"{_INDEX} Its entry says where in their registers the operands start.",
    "region index": f"{_INDEX} Its entry holds the source's region and modifiers.",
    "source index": f"{_INDEX} Its entry holds the types, modifiers, write mask and swizzles.",
    "scoreboard": xe_syntax.SCOREBOARD.text,
    "kind": "Whether the source is a register or an immediate.",
    "target kind": "Whether the branch holds its target, or reads it from a register.",
    "UIP present": "Set if the branch holds a second target.",
    "sync function": "What sync waits for. It takes the bits of the condition.",
    "truth table": "Each bit of bfn's result is bit s0 + 2 * s1 + 4 * s2 of this table.",
    "systolic depth": "How many dwords of src1 and of src2 go into each result of dpas.",
    "repeat count": "How many rows dpas computes.",
    "12-bit immediate": "In a compacted instruction, the top 12 bits of a float, or the bottom "
    "12 of an integer, which is extended with its sign if it has one.",
    **dict.fromkeys(
        ("offset 31:19", "offset 14:11", "offset 15:11"),
        "Bits of the extended descriptor that the instruction holds, though the rest is in a0. "
        "A load or store adds them to each address.",
    ),
    "extended descriptor 31:11": "What the message needs besides its main descriptor, such as a "
    "binding table index or an offset.",
    UNUSED: "This instruction gives these bits no meaning.",
}
FIELDS = {name: Topic(name, "bit field", text) for name, text in _TEXTS.items()}


def field_named(name: str) -> Topic:
    general = re.sub(r"^(dst|src\d) ", "", name)
    return (FIELDS.get(general) or syntax.OPTIONS[general])._replace(name=name, kind="bit field")


def field_topic(field: BitField) -> Topic:
    bits = "Bit" if field.width == 1 else "Bits"
    return field_named(field.name).at(
        ("Here", field.meaning), (bits, f"{field.place} = {field.binary}")
    )
