"""Gen's opcodes. Their table gives a summary of each; here is what else a reader should know."""

from backend.base.wording import counted
from backend.encode.encoder import encoding_of
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.targets import DEFAULT_TARGET
from gbetui.model.reference.topics import Topic, sentence

_NOTES = {
    "mov": "A float becomes an integer by truncation, and is clamped to the type's range. "
    "An integer that is too wide loses its high bits, unless (sat) clamps it.",
    "sel": "With a predicate it writes every enabled lane: src0 where the flag bit is set, else "
    "src1. With the condition (lt) it is a minimum, and with (ge) a maximum.",
    "not and or xor": "It takes integers only. On its sources the negate modifier inverts the "
    "bits, and is written ~.",
    "shl shr asr": "Only the low 5 bits of the count are used, or 6 in a 64-bit shift.",
    "cmp": "Each enabled lane gets a flag bit, and all ones or zero in dst, which is often null. "
    "Other lanes keep their flag bits. With a NaN, only (ne) is true.",
    "csel": "The condition says how src2 is compared. No flag is written.",
    "bfi1 bfi2": "Together, bfi1 and bfi2 insert a bit field.",
    "jmpi": "Lane 0's predicate decides for all, so it suits a condition that is uniform.",
    "if": "The others run on. If none is left, the thread jumps to the first target, the JIP. "
    "The second, the UIP, is the endif.",
    "else": "So a thread whose lanes disagree runs both arms, one after the other. With .b the "
    "lanes wait at the UIP, and a thread with no lane left jumps to the JIP. That is a nop just "
    "before the endif, because on Gen9 a jump straight to the endif can skip it.",
    "endif": "From here on, the lanes that entered the if run together again.",
    "while": "It stands at the end of the loop, and jumps back while any lane passes. So a thread "
    "takes as many rounds as its slowest lane.",
    "break": "Its second target, the UIP, is the loop's while.",
    "goto join": "goto and join express control flow that does not nest like if and while.",
    "call ret": "Two dwords hold the return address and the mask of the lanes that called.",
    "wait": "After a barrier message, it holds the thread until its whole work-group has arrived.",
    "send": "It is a thread's only way to memory. src0 is the first register of the message and "
    "dst the first of the reply. The two descriptors say what is asked, and how long both are.",
    "sends": "The message is src0's registers followed by src1's, usually addresses and then "
    "data. So the two need not be neighbours in the register file.",
    "math": "The function follows the dot. Its float results are approximations.",
    "add": "There is no subtraction: a source is negated instead, which costs no instruction.",
    "mul": "Two dwords give the low 32 bits of their product in a dword dst, and all 64 in a "
    "qword dst.",
    "mach": "A mul into acc0 must come first. With {AccWrEn}, acc0 gets the low 32 bits.",
    "lzd": "Zero gives 32.",
    "fbh fbl": "Zero gives 0xFFFFFFFF.",
    "mad": "The addend comes first. A negated source makes it a subtraction. Its result can "
    "differ from that of a mul and an add, which round twice.",
    "madm": "The .mme suffixes name hidden registers that hold the extra bits.",
    "fdiv": "It multiplies src0 by the reciprocal of src1.",
    "invm rsqtm": "madm instructions refine the result, unless the (eo) flag says it is final.",
}
_NOTE_OF = {name: note for names, note in _NOTES.items() for name in names.split()}


def _text(subject: Opcode | MathFunction) -> str:
    return f"{sentence(subject.summary)} {_NOTE_OF.get(subject.mnemonic, '')}".rstrip()


def opcode_entry(opcode: Opcode) -> Topic:
    facts = [("Opcode", f"0x{encoding_of(DEFAULT_TARGET).opcode_numbers[opcode]:02X}")]
    if opcode.source_count and opcode is not Opcode.MATH:
        facts.append(("Reads", counted(opcode.source_count, "source")))
    return Topic(opcode.mnemonic, "Gen opcode", _text(opcode), facts)


def function_entry(function: MathFunction) -> Topic:
    facts = [
        ("Function", str(encoding_of(DEFAULT_TARGET).function_numbers[function])),
        ("Reads", counted(function.source_count, "source")),
    ]
    return Topic(f"math.{function.mnemonic}", "math function", _text(function), facts)
