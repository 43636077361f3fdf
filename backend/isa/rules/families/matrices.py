"""`dpas`, and the types that came with it."""

from backend.isa.instruction import MatrixShape
from backend.isa.opcodes import Form, Opcode
from backend.isa.regions import matrix_inner_size
from backend.isa.rules.analysis import DWORDS, SYSTOLIC_DEPTH, InstructionInfo
from backend.isa.rules.repairs.in_place import choose_matrix_shape
from backend.isa.rules.rule import (
    COMPUTING_FORMS,
    Fault,
    Faults,
    RuleFamily,
    storage_kind,
    targets_with,
    typed,
)
from backend.isa.types import SUB_BYTE_TYPES, Type

FAMILY = RuleFamily("Matrix products", forms=(Form.MATRIX,))
_TARGETS = targets_with(Opcode.DPAS)

_INTEGER_FACTORS = SUB_BYTE_TYPES | {Type.B, Type.UB}
_SUMS_OF = {Type.HF: (Type.F, Type.HF), Type.BF: (Type.F, Type.BF), Type.TF32: (Type.F,)}
# Beside dpas, the opcodes that take each of its types.
_OTHER_USERS = {
    Type.BF: (Opcode.MOV, Opcode.SEL, Opcode.CMP, Opcode.ADD, Opcode.MUL, Opcode.MAC, Opcode.MAD),
    Type.TF32: (Opcode.MOV,),
    Type.BF8: (Opcode.MOV, Opcode.SRND),
    **dict.fromkeys(SUB_BYTE_TYPES, ()),
}


@FAMILY.rule(
    "dpas-shape",
    "`dpas` has a depth of 8, and a lane for each dword of a GRF.",
    choose_matrix_shape,
    targets=_TARGETS,
)
def dpas_shape(info: InstructionInfo) -> Faults:
    shape = info.instruction.subfunction
    lanes = info.target.grf_bytes // Type.D.size
    if isinstance(shape, MatrixShape) and shape.depth != SYSTOLIC_DEPTH:
        yield Fault(f"the depth is {shape.depth}, but the hardware has {SYSTOLIC_DEPTH} stages")
    if info.exec_size != lanes:
        need = f"{info.mnemonic} on {info.target.name} runs exactly {lanes} lanes"
        yield Fault(f"{need}, not {info.exec_size}")


@FAMILY.rule(
    "dpas-types",
    "`dpas` multiplies integers of up to 8 bits into dwords, which are signed if any source is. "
    "Or it multiplies two hf, two bf or two tf32 into f, or into their own 16-bit type.",
    targets=_TARGETS,
)
def dpas_types(info: InstructionInfo) -> Faults:
    types = info.types
    factors = {types["src1"], types["src2"]}
    sums = [access.name for access in info.accesses[:2] if not access.is_null]
    if factors <= _INTEGER_FACTORS:
        allowed = DWORDS
    elif len(factors) == 1 and types["src1"] in _SUMS_OF:
        allowed = frozenset(_SUMS_OF[types["src1"]])
    else:
        need = "multiplies only integers of up to 8 bits, or two :hf, :bf or :tf32"
        yield Fault(f"{typed(info, 'src1', 'src2')}, but {info.mnemonic} {need}", "src1")
        return
    signed = [name for name, type in info.source_types.items() if type.is_signed]
    if wrong := [name for name in sums if types[name] not in allowed]:
        need = f"that cannot hold sums of :{types['src1'].suffix} products"
        yield Fault(f"{typed(info, *wrong)}, but {need}", wrong[0])
    elif types["dst"] is Type.UD and signed:
        yield Fault(f"{typed(info, signed[0])}, which is signed, so dst must be :d", "dst")


@FAMILY.rule(
    "dpas-operands",
    "The operands of `dpas` are direct GRFs without modifiers, but src0 may be null. Each starts "
    "at a multiple of its row, and src1 at a GRF. There is no predicate or condition.",
    targets=_TARGETS,
)
def dpas_operands(info: InstructionInfo) -> Faults:
    instruction = info.instruction
    shape = instruction.subfunction
    is_modified = any(source.operand.is_modified for source in info.sources)
    if is_modified or info.uses_flag or instruction.saturate:
        yield Fault(f"{info.mnemonic} takes no modifier, predicate, condition or (sat)")
    for name, operand in info.operands.items():
        access = info.access(name)
        if access is None or not (access.is_direct_grf or (access.is_null and name == "src0")):
            yield Fault(f"{name} is {storage_kind(operand)}, but it must be a direct GRF", name)
        elif isinstance(shape, MatrixShape) and access.operand.subregister:
            start = access.operand.subregister
            row = matrix_inner_size(instruction, shape) if name == "src2" else info.exec_size
            if name == "src1" or start % row:
                where = "a GRF" if name == "src1" else f"a row of {row} elements"
                yield Fault(f"{name} starts at element {start}, but must start {where}", name)


@FAMILY.rule(
    "matrix-type",
    "Outside `dpas`, bf is for `mov`, `sel`, `cmp`, `add`, `mul`, `mac` and `mad`, tf32 for `mov`, "
    "and bf8 for `mov` and `srnd`. Nothing else takes the types of 2 and 4 bits.",
    targets=_TARGETS,
    forms=COMPUTING_FORMS,
)
def matrix_type(info: InstructionInfo) -> Faults:
    for name, type in info.types.items():
        if type in _OTHER_USERS and info.opcode not in _OTHER_USERS[type]:
            yield Fault(f"{typed(info, name)}, which {info.mnemonic} does not take", name)
