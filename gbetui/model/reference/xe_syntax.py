"""The parts of an instruction that came with Xe: annotations, and what follows an opcode's dot."""

from collections.abc import Iterator

from backend.base.wording import counted, listed
from backend.isa.instruction import Annotation, Instruction, MatrixShape, Pipe, TokenUse, TruthTable
from backend.isa.opcodes import TOKEN_SET_FUNCTIONS, Opcode, SyncFunction
from backend.isa.regions import matrix_inner_size
from backend.isa.targets import Target
from backend.isa.types import Type
from gbetui.model.reference.topics import Fact, Topic, sentence

DISTANCE = Topic(
    "@n",
    "scoreboard",
    "Waits until the nth last instruction of an in-order pipe, and all before it, have finished. "
    "A letter names the pipe, and A all of them. Without one, the types of the sources choose it.",
)
TOKEN = Topic(
    "$t",
    "scoreboard",
    "An instruction that finishes out of order, such as a send, takes a token with $t. "
    "$t.src waits until it has read its sources, and $t.dst until it has finished.",
)

SCOREBOARD = Topic(
    "scoreboard",
    "scoreboard",
    "The hardware does not wait for a register to be ready. Each instruction's annotation, in "
    "braces, says what to wait for: by a distance such as @2, or by a token such as $3.dst. A "
    "missing wait gives wrong values and no error. Intel calls this SWSB, and a token an SBID.",
)
PROLOGUE = Topic(
    "prologue",
    "thread payload",
    "A kernel's first sends load its local ids, and then its arguments, into the registers after "
    "r0. Where the hardware makes the ids, the thread starts after the part that loads them.",
)
TOKEN_SET = Topic("($1,$3)", "scoreboard", "The tokens to wait for. null stands for all of them.")
SHARED_FUNCTION = Topic(
    "send.dc1",
    "shared function",
    "The unit that the message goes to.",
)
SRC1_LENGTH = Topic(
    "r15:2",
    "payload length",
    "How many registers are sent from src1.",
)
TRUTH_TABLE = Topic(
    "bfn.(s0&s1)",
    "truth table",
    "The function of the sources s0, s1 and s2 that is computed for each bit. It is stored as "
    "eight bits: each bit of the result is bit s0 + 2 * s1 + 4 * s2 of them.",
)
MATRIX_SHAPE = Topic(
    "dpas.8x4",
    "matrix shape",
    "The systolic depth, then the repeat count. dst and src0 have a row for each repeat and a "
    "column for each lane. Each of their elements gets the products of a row of src2 and a column "
    "of src1.",
)
_SYNC_FUNCTIONS = {
    each: Topic(f"sync.{each.mnemonic}", "sync function", sentence(each.summary))
    for each in SyncFunction
}
PARTS = (
    *(DISTANCE, TOKEN, TOKEN_SET, SHARED_FUNCTION, SRC1_LENGTH, TRUTH_TABLE, MATRIX_SHAPE),
    *(SCOREBOARD, PROLOGUE, *_SYNC_FUNCTIONS.values()),
)

_TOKEN_USES = {
    TokenUse.TAKE: "waits for the last holder of ${}, and then holds it",
    TokenUse.SOURCES: "waits until the holder of ${} has read its sources",
    TokenUse.RESULT: "waits until the holder of ${} has finished",
}


def pipe_facts(target: Target) -> list[Fact]:
    """What runs in each pipe that a distance can name, and what takes a token."""
    runs = {
        Pipe.FLOAT: "instructions with a float dst",
        Pipe.INTEGER: "those with an integer dst, and branches",
        Pipe.LONG: "those with a df dst",
        Pipe.MATH: "math",
    }
    if Type.DF not in target.types or target.doubles_take_tokens:
        runs[Pipe.LONG] = "nothing, on this target"
    takers = ["sends"] + ["math"] * (Pipe.MATH not in target.pipes)
    takers += ["dpas"] * (Opcode.DPAS in target.opcodes)
    takers += ["whatever has a df operand"] * target.doubles_take_tokens
    facts = [(f"Pipe {pipe}", text) for pipe, text in runs.items() if pipe in target.pipes]
    return [*facts, ("Tokens", f"$0 to ${target.token_count - 1}, for {listed(takers, 'and')}")]


def annotation_topics(annotation: Annotation, target: Target) -> Iterator[Topic]:
    if annotation.distance:
        if annotation.pipe is None:
            pipe = "the pipe that the sources' types choose" if target.pipes else "the pipe"
        elif annotation.pipe is Pipe.ALL:
            pipe = "each pipe"
        else:
            pipe = f"the {annotation.pipe.name.lower()} pipe"
        back = counted(annotation.distance, "instruction")
        yield DISTANCE.at(("Here", f"waits for what is {back} back in {pipe}"))
    if annotation.token is not None:
        yield TOKEN.at(("Here", _TOKEN_USES[annotation.token_use].format(annotation.token)))


def suffix_topic(instruction: Instruction) -> Topic | None:
    """Of what follows the opcode's dot, unless that is a math function."""
    subfunction = instruction.subfunction
    if isinstance(subfunction, TruthTable):
        return TRUTH_TABLE.at(("Here", f"0x{subfunction.bits:02X}"))
    if isinstance(subfunction, MatrixShape):
        inner = matrix_inner_size(instruction, subfunction)
        rows = subfunction.rows
        return MATRIX_SHAPE.at(("Here", f"{rows}x{inner} times {inner}x{instruction.exec_size}"))
    if subfunction:
        return _SYNC_FUNCTIONS[subfunction]
    fields = instruction.descriptors.fields if instruction.descriptors else None
    return SHARED_FUNCTION.at(("Here", fields.shared_function.title)) if fields else None


def token_set_topic(instruction: Instruction) -> Topic | None:
    """Of the operand of `sync.allrd` or `sync.allwr`."""
    if instruction.subfunction not in TOKEN_SET_FUNCTIONS:
        return None
    mask = instruction.token_set
    if mask is None:
        return TOKEN_SET.at(("Here", "all tokens"))
    tokens = [f"${n}" for n in range(mask.bit_length()) if mask >> n & 1]
    return TOKEN_SET.at(("Here", listed(tokens, "and") if tokens else "no token"))
