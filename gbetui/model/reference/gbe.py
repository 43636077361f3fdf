"""The words of GBE IR."""

from backend.ir.opcodes import Opcode
from backend.ir.types import Type
from gbetui.model.reference.topics import Topic, glossary

_ACROSS = {
    "REDUCE": "all lanes that are running",
    "SCAN": "the running lanes up to this one",
    "PRESCAN": "the running lanes before this one",
}
_COMPARISONS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_MEANINGS = {
    "MOV": "Copies a. When the code leaves SSA form, these take the place of phis.",
    "ABS": "The magnitude of a.",
    "SQR": "The square root of a.",
    "RSQ": "1 over the square root of a.",
    "RCP": "1 / a.",
    "SIN": "The hardware's sine of a.",
    "COS": "The hardware's cosine of a.",
    "LOG": "The base-2 logarithm of a.",
    "EXP": "2 to the power of a.",
    "RNDD": "Rounds a down.",
    "RNDE": "Rounds a to the nearest integer, ties to even.",
    "RNDU": "Rounds a up.",
    "RNDZ": "Rounds a toward zero.",
    "BFREV": "Reverses the bits of a.",
    "CBIT": "Counts the set bits of a.",
    "FBL": "The position of the lowest set bit of a.",
    "LZD": "Counts the leading zeros of a.",
    "ADD": "a + b. With the type ptr, it moves a pointer within its buffer.",
    "SUB": "a - b. Gen has no subtraction, so it becomes an addition with a negated source.",
    "MUL": "a * b.",
    "DIV": "a / b. Integers are truncated.",
    "REM": "The remainder of a / b, with the sign of a.",
    "POW": "The hardware's a to the power of b.",
    "MIN": "The smaller of a and b. A NaN gives the other source.",
    "MAX": "The larger of a and b. A NaN gives the other source.",
    "ADDSAT": "a + b, clamped to the type's range.",
    "SUBSAT": "a - b, clamped to the type's range.",
    "MUL_HI": "The high half of the full product a * b.",
    "SHL": "Shifts a left by b.",
    "SHR": "Shifts a right by b, filling with zeros.",
    "ASR": "Shifts a right by b, filling with its sign.",
    "AND": "a & b.",
    "OR": "a | b.",
    "XOR": "a ^ b.",
    **{
        name: f"The bool a {sign} b. The type is that of the sources. With a NaN, only NE is true."
        for name, sign in _COMPARISONS.items()
    },
    "SEL": "a ? b : c, without a branch.",
    "MAD": "a * b + c, rounded once. Gen's mad takes the addend first.",
    "CVT": "Converts a. The result's type is written first, then the source's.",
    "SAT_CVT": "Converts a, clamped to an integer type's range or to [0, 1]. A NaN gives 0.",
    "BITCAST": "Splits a register into several, or joins several, with the low part first.",
    "LOADI": "The address of a segment of constant data.",
    "SIMD_ID": "The lane's own number within its thread.",
    "SIMD_SIZE": "The number of lanes in a thread.",
    "SIMD_SHUFFLE": "The value that a has in lane b.",
    **{
        f"{kind}_{operation}": f"The {result} of a over {lanes}."
        for kind, lanes in _ACROSS.items()
        for operation, result in (("ADD", "sum"), ("MIN", "minimum"), ("MAX", "maximum"))
    },
    "LOAD": "Reads memory into the registers in braces. The address follows them.",
    "STORE": "Writes the values in braces to memory. The address comes before them.",
    "ATOMIC": "Changes a value in memory in one indivisible step, and gives the old one.",
    "SYNC": "A barrier for the work-group, a memory fence, or both.",
    "PHI": "Takes the value that is paired with the block from which the lane came.",
    "BRA": "Ends a block. With a condition in <>, lanes where it holds go to the first label, and "
    "the others to the second.",
    "RET": "Ends the work-item.",
}
_ORDER = ("Order", "the opcode and its type, the result, then the sources a, b and c")
_OWN_FORMS = (
    "LOAD",
    "STORE",
    "ATOMIC",
    "SYNC",
    "PHI",
    "BRA",
    "RET",
    "LOADI",
    "SIMD_ID",
    "SIMD_SIZE",
)


def gbe_opcode_entry(opcode: Opcode) -> Topic:
    facts = [] if opcode.name in _OWN_FORMS else [_ORDER]
    return Topic(opcode.name, "GBE IR opcode", _MEANINGS[opcode.name], facts)


def _type_text(type: Type) -> str:
    if type in (Type.BOOL, Type.POINTER):
        return "True or false, in each lane." if type is Type.BOOL else "A 64-bit pointer."
    if type.is_signed:
        return f"An integer of {type.family} bits. It is signed, or its sign makes no difference."
    return f"{'A float' if type.is_float else 'An unsigned integer'} of {type.family} bits."


REGISTER = Topic(
    "%register",
    "GBE IR",
    "A virtual register. GBE IR is scalar: it describes one work-item, and a register holds one "
    "value for each lane.",
)
WORDS = {
    **{opcode.name: gbe_opcode_entry(opcode) for opcode in Opcode},
    **{type.text: Topic(type.text, "GBE IR type", _type_text(type)) for type in Type},
    **glossary(
        "GBE IR",
        {
            "LABEL label": "A block: instructions that run from first to last, ending in a branch.",
            "fusable": "It may lose its rounding by becoming part of a mad.",
            "uniform": "Equal in all lanes, so it takes one element and is computed once.",
            "bti": "The binding table index: which buffer the offset counts in. With a register, "
            "each lane has its own, one of those in brackets.",
            "a64": "The address is a 64-bit pointer, not an offset into a known buffer.",
            "aligned": "The address is a multiple of 4, so up to four dwords can move at once.",
            "unaligned": "The address may be any byte's, and one value moves.",
            "block": "All lanes read the same address, so one block message serves the thread.",
            "volatile": "The access must happen, even if its result is not used.",
            "global constant local private": "The OpenCL address space.",
            "byte word dword qword": "A register's family, which is its size: 1, 2, 4 or 8 bytes.",
            "decl": "Declares registers of one family.",
            "decl_function": "Starts a kernel.",
            "decl_arg": "Declares a parameter. Buffers take binding table indexes in order.",
            "decl_input": "Declares a register that is already filled when the thread starts.",
            "form": "final: the code has left SSA form, and goes straight to selection.",
            "version": "The version of GBE IR's text format.",
        },
    ),
}
