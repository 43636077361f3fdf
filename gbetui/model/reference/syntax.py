"""The parts of a Gen instruction other than its opcode and its message."""

from backend.base.wording import counted
from backend.isa.instruction import Condition, Option
from backend.isa.operands import RegisterFile
from backend.isa.regions import DST_STRIDES, HORIZONTAL_STRIDES, VERTICAL_STRIDES, WIDTHS
from backend.isa.targets import Target
from backend.isa.types import Type
from gbetui.model.reference.topics import Topic, glossary


def _listed(values: tuple[int, ...]) -> str:
    return ", ".join(map(str, values))


NO_MASK = Topic(
    "(W)",
    "mask control",
    "Ignores the execution mask, so the instruction runs even in lanes that are switched off. "
    "A predicate still applies. It marks work for the whole thread, such as on a uniform value.",
)
PREDICATE = Topic(
    "(f0.0)",
    "predicate",
    "The instruction acts only in the lanes whose bit of the flag is set; with ~, in those whose "
    "bit is clear. For sel the bit chooses the source, and for a branch the way. A suffix such as "
    ".any16h or .all16h gives each group of that many lanes one answer.",
)
EXECUTION_SIZE = Topic(
    "(16)",
    "execution size",
    "How many lanes the instruction works on. In most instructions each lane is one work-item. "
    "(1) computes a single element. Intel's documents call a lane a channel.",
)
CHANNEL_OFFSET = Topic(
    "M16",
    "lane offset",
    "The first bit of the execution mask and of the flag that the instruction uses. The register "
    "operands do not move with it.",
)
SATURATE = Topic(
    "(sat)",
    "modifier",
    "Clamps the result: a float to between 0 and 1, an integer to the range of dst's type.",
)
MODIFIERS = {
    "-": Topic("-", "modifier", "Negates the source as it is read, at no extra instruction."),
    "~": Topic("~", "modifier", "Inverts the source's bits as it is read, in a logic opcode."),
    "(abs)": Topic("(abs)", "modifier", "Takes the source's magnitude, before any negation."),
    "(sat)": SATURATE,
}
SOURCE_REGION = Topic(
    "<V;W,H>",
    "source region",
    "Which element each lane reads. The lanes form rows of W. Within a row each is H elements "
    "after the one before, and each row starts V elements after the last one's start. "
    "<8;8,1> is packed, and <0;1,0> gives one element to every lane.",
    [
        ("Lane i", "reads element subregister + (i / W) * V + (i % W) * H"),
        ("V", f"the vertical stride: {_listed(VERTICAL_STRIDES)}"),
        ("W", f"the width: {_listed(WIDTHS)}"),
        ("H", f"the horizontal stride: {_listed(HORIZONTAL_STRIDES)}"),
    ],
)
TERNARY_REGION = Topic(
    "<2;1>",
    "3-source region",
    "With three sources there are few bits for regions. A source is packed, written <2;1> or <1>, "
    "or gives one element to every lane, written <0;0> or <0>.",
)
ALIGN1_TERNARY_REGION = Topic(
    "<V;H>",
    "3-source region",
    "src0 and src1 of three sources have two strides and no width: a row is V / H "
    "lanes wide, or one if H is 0. src2 has only <H>, the step from each lane to the next.",
)
ROW_REGION = Topic(
    "<W,H>",
    "indirect region",
    "Each row of W lanes has its own address, in consecutive words of a0. Within a row, each lane "
    "reads H elements after the one before.",
)
DESTINATION_STRIDE = Topic(
    "<H>",
    "destination stride",
    "Lane i writes element subregister + i * H, and the bytes between keep their values. A result "
    "that is narrower than its sources usually needs a stride that makes up the difference.",
    [("H", f"{_listed(DST_STRIDES)}; never 0")],
)
IMMEDIATE = Topic(
    "immediate",
    "operand",
    "A constant held in the instruction's own bits. Of two sources only the second can be one. "
    "Of three, none can.",
)
VIRTUAL_REGISTER = Topic(
    "%name",
    "virtual register",
    "A value that has no place yet. Register allocation gives it bytes of the register file, for "
    "as long as it is needed. A number after a dot is the element to start from.",
)
INDIRECT = Topic(
    "r[a0.0]",
    "indirect operand",
    "A word of a0 holds a byte address in the register file, to which the offset after the comma "
    "is added. So the register is chosen while the kernel runs.",
)
MACRO_REGISTER = Topic(
    ".mme0",
    "macro register",
    "Names hidden extra precision that the steps of an exact division or square root pass on. "
    ".nomme uses none.",
)
CHANNEL_SELECT = Topic(
    ".xyzw",
    "Align16 select",
    "In Align16, lanes go in fours, named x, y, z and w. On dst the letters say which are "
    "written; on a source, which element each of the four reads.",
)
JIP = Topic(
    "JIP",
    "branch target",
    "Where the thread goes when it jumps. A loop jumps while lanes remain in it. A forward branch "
    "that parks lanes jumps only if none is left running.",
)
UIP = Topic(
    "UIP",
    "branch target",
    "The second target: the end of the construct, such as an if's endif or a break's while. For "
    "goto it is where the lanes that branch go on.",
)
LABEL = Topic("label", "name", "A name for the place of the next instruction. It takes no bytes.")
ENCODING = Topic(
    "bytes",
    "encoding",
    "An instruction takes 16 bytes, shown in memory order. It takes 8 if it is compacted: when "
    "its controls, types, subregisters and regions are all found in the hardware's small tables, "
    "and any immediate fits 13 bits.",
)
OFFSET = Topic("offset", "position", "Bytes from the start of the kernel's code, in hexadecimal.")
PARTS = (
    *(NO_MASK, PREDICATE, EXECUTION_SIZE, CHANNEL_OFFSET, *MODIFIERS.values()),
    *(SOURCE_REGION, TERNARY_REGION, ROW_REGION, DESTINATION_STRIDE, IMMEDIATE, VIRTUAL_REGISTER),
    ALIGN1_TERNARY_REGION,
    *(INDIRECT, MACRO_REGISTER, CHANNEL_SELECT, JIP, UIP, LABEL, ENCODING, OFFSET),
)

_FILES = {
    RegisterFile.GRF: "A thread has {target.grf_count} general registers of {target.grf_bytes} "
    "bytes. They have no type of their own. The number after the dot is the element to start "
    "from, counted in the operand's type.",
    RegisterFile.NULL: "No register. As dst it discards the result, when only the flag or a "
    "message's effect is wanted. As a source it stands for none.",
    RegisterFile.ADDRESS: "The address register: {target.address_words} words. They address "
    "indirect operands, or hold a send's descriptor when that is computed at run time.",
    RegisterFile.ACCUMULATOR: "The accumulator. mac and mach read it without naming it, and addc "
    "and subb leave their carry there. There are {target.accumulator_count}.",
    RegisterFile.MATH_MACRO: "Extra precision for the steps of an exact division or square root.",
    RegisterFile.FLAG: "A flag holds one bit for each lane. A condition writes it, and a "
    "predicate reads it. {flags} have 32 bits each, in halves such as f0.0 and f0.1.",
    RegisterFile.CHANNEL_ENABLE: "The execution mask: a bit for each lane that is running.",
    RegisterFile.MESSAGE: "A message control register.",
    RegisterFile.STACK_POINTER: "The stack pointer register.",
    RegisterFile.STATE: "The state register: where the thread runs, and its dispatch mask.",
    RegisterFile.CONTROL: "The control register. In cr0.0, bits 5:4 choose the rounding mode, and "
    "bits 6, 7 and 10 keep the denormals of double, float and half: together, 0x4C0.",
    RegisterFile.NOTIFICATION: "Counts notifications. wait blocks on it, as at a barrier.",
    RegisterFile.INSTRUCTION_POINTER: "The address of the current instruction.",
    RegisterFile.THREAD_DEPENDENCY: "Names the threads that sendc waits for.",
    RegisterFile.TIMESTAMP: "The timestamp register, which counts time.",
    RegisterFile.FLOW_CONTROL: "The hardware's own state for branches.",
    RegisterFile.DEBUG: "A register for debuggers.",
}

_COMPARES = (
    "cmp tests src0 against src1, and most other opcodes test their result against zero; each "
    "lane's answer goes to its bit of the flag. sel and csel choose by the answer instead."
)
_CONDITIONS = {
    Condition.EQ: f"Equal. {_COMPARES}",
    Condition.NE: f"Not equal. {_COMPARES}",
    Condition.GT: f"Greater. {_COMPARES}",
    Condition.GE: f"Greater or equal. {_COMPARES}",
    Condition.LT: f"Less. {_COMPARES}",
    Condition.LE: f"Less or equal. {_COMPARES}",
    Condition.OVERFLOW: "Sets the flag bit of each lane whose result overflowed.",
    Condition.UNORDERED: "Unordered: sets the flag bit of each lane that meets a NaN.",
    Condition.EARLY_OUT: "Early out: sets the flag bit of each lane whose result is already "
    "final, so that the madm steps can be skipped.",
}
CONDITIONS = {each: Topic(f"({each})", "condition", text) for each, text in _CONDITIONS.items()}

OPTIONS = glossary(
    "option",
    {
        Option.ACCUMULATOR_WRITE: "The instruction writes the accumulator as well as dst.",
        Option.ATOMIC: "No other thread takes over between this instruction and the next.",
        Option.BREAKPOINT: "Marks the instruction as a breakpoint for a hardware debugger.",
        Option.COMPACTED: "The instruction is stored in 8 bytes rather than 16.",
        Option.END_OF_THREAD: "End of thread: this send is the last thing that the thread does.",
        Option.NO_DEPENDENCY_CHECK: "Does not wait for an earlier write of dst's register. It "
        "follows NoDDClr, where several instructions write parts of one register.",
        Option.NO_DEPENDENCY_CLEAR: "Leaves dst's register marked as being written, for a later "
        "instruction with NoDDChk to finish.",
        Option.NO_SOURCE_DEPENDENCY: "The hardware does not guard the message's registers "
        "against being overwritten before they are sent.",
        Option.BINDLESS_OFFSET: "The whole extended descriptor, which is in a0, is the offset of a "
        "bindless surface. The instruction itself then holds the length of src1.",
        Option.COARSE_PIXELS: "A sampler message of a shader that runs once for several pixels.",
        Option.NO_ACCUMULATOR_DEPENDENCY: "The hardware does not track this instruction's use of "
        "the accumulator.",
        Option.NO_PREEMPTION: "The thread is not preempted at this instruction.",
        Option.SERIALIZE: "Two fused threads send this message one after the other, not as one.",
        Option.SWITCH: "Yields to another thread after this instruction. Compilers put it on "
        "writes of the control register.",
        "Align16": "The access mode in which lanes go in fours, with write masks and swizzles.",
    },
)

_MATRIX_TYPES = {
    Type.BF: "A 16-bit float, bfloat16: the top half of a 32-bit float.",
    Type.TF32: "A 32-bit float of which only the top 10 bits of the fraction count.",
    Type.BF8: "An 8-bit float: the top half of a 16-bit float.",
    Type.U4: "An unsigned integer of 4 bits, two to a byte. Only dpas takes it.",
    Type.S4: "A signed integer of 4 bits, two to a byte. Only dpas takes it.",
    Type.U2: "An unsigned integer of 2 bits, four to a byte. Only dpas takes it.",
    Type.S2: "A signed integer of 2 bits, four to a byte. Only dpas takes it.",
}
_VECTORS = {
    Type.V: "An immediate of eight signed 4-bit integers, one a lane, with lane 0's lowest.",
    Type.UV: "An immediate of eight unsigned 4-bit integers, one a lane, with lane 0's lowest.",
    Type.VF: "An immediate of four 8-bit floats: a sign, 3 bits of exponent and 4 of mantissa.",
}
_INTEGER_NAMES = {
    1: ("byte", "char"),
    2: ("word", "short"),
    4: ("dword", "int"),
    8: ("qword", "long"),
}
_FLOAT_NAMES = {2: "half", 4: "float", 8: "double"}


def register_topic(file: RegisterFile, target: Target) -> Topic:
    *others, last = (f"f{number}" for number in range(target.flag_subregisters // 2))
    text = _FILES[file].format(target=target, flags=f"{', '.join(others)} and {last}")
    return Topic(file.value, "register", text)


def type_topic(type: Type, target: Target) -> Topic:
    name = f":{type.suffix}"
    bits = 8 * type.size
    if type.is_vector:
        return Topic(name, "type", _VECTORS[type])
    if type in _MATRIX_TYPES:
        return Topic(name, "type", _MATRIX_TYPES[type])
    per_register = target.grf_bytes // type.size
    facts = [("Size", f"{counted(type.size, 'byte')}; a register holds {per_register}")]
    if type.is_float:
        text = f"A {bits}-bit float: OpenCL's {_FLOAT_NAMES[type.size]}."
        return Topic(name, "type", text, facts)
    unit, in_c = _INTEGER_NAMES[type.size]
    article = "A signed" if type.is_signed else "An unsigned"
    prefix = "" if type.is_signed else "u"
    lowest = -(1 << bits - 1) if type.is_signed else 0
    facts.append(("Range", f"{lowest:,} to {lowest + (1 << bits) - 1:,}"))
    return Topic(name, "type", f"{article} {unit} of {bits} bits: OpenCL's {prefix}{in_c}.", facts)
