"""The pattern for branches, which emits what `plan_control_flow` chose."""

from backend.base.provenance import derive
from backend.ir import opcodes as ir
from backend.isa.instruction import Condition, Instruction, Label
from backend.isa.opcodes import Opcode
from backend.isa.types import Type
from backend.select.control_flow import Item, Jump
from backend.select.dag import Node
from backend.select.selector import Guard, Patterns, Selector, null

BRANCHES = Patterns()

_WHY = {
    "uniform_branch": "this jump parks no lane",
    "structured_branch": "lanes may part here, and the blocks nest",
    "unstructured_branch": "lanes that a goto parked wake here",
}
_WHY_LANDING = (
    "on Gen9 an else that is left with no lane can skip its endif, "
    "so else.b jumps to a nop just before the endif, as in Mesa's code"
)
_WHY_NO_JUMP = (
    "all lanes go the same way, but this target runs two threads in step, "
    "and Intel's compiler never gives it a jmpi"
)


def _planned(s: Selector, item: Item, guard: Guard | None = None) -> Instruction | Label:
    if isinstance(item, Label):
        return item
    branch = s.function.blocks[item.block].terminator
    if item.opcode is Opcode.NOP:
        origin = derive("land_before_endif", branch.origin, reason=_WHY_LANDING)
        return Instruction(Opcode.NOP, origin=origin)
    is_scalar = item.opcode is Opcode.JMPI
    kind = "unstructured" if item.opcode in (Opcode.GOTO, Opcode.JOIN) else "structured"
    rule = f"{'uniform' if is_scalar else kind}_branch"
    reason = item.reason or _WHY[rule]
    is_test = item.taken_to is not None
    if is_test and not s.target.takes_scalar_jumps and s.function.uniforms >= {*branch.sources}:
        reason = _WHY_NO_JUMP
    if item.opcode is Opcode.ELSE and item.branch_control:
        reason += f"; land_before_endif: {_WHY_LANDING}"
    return Instruction(
        item.opcode,
        1 if is_scalar else s.simd,
        no_mask=is_scalar,
        jip=item.jip,
        uip=item.uip,
        branch_control=item.branch_control,
        origin=derive(rule, branch.origin, reason=reason),
        **(guard.fields() if guard else {}),
    )


def block_opening(s: Selector, block: int) -> list[Instruction | Label]:
    return [_planned(s, item) for item in s.plan.before[block]]


@BRANCHES.on(ir.Opcode.BRA)
def branch(s: Selector, node: Node) -> None:
    items = s.plan.after[s.block]
    tests = [item for item in items if isinstance(item, Jump) and item.taken_to is not None]
    if all(item.opcode is Opcode.JMPI for item in tests):
        s.lanes = 1
    condition = s.guard(node.sources[0]) if tests else None
    for item in items:
        guard = None
        if condition and isinstance(item, Jump) and item.taken_to is not None:
            is_true_target = item.taken_to == node.instruction.labels[0]
            guard = condition if is_true_target else condition.opposite()
        is_goto = isinstance(item, Jump) and item.opcode is Opcode.GOTO and not item.branch_control
        if is_goto and not s.target.goto_takes_passing:
            # Like `if`, a forward goto then sends away the lanes that fail its predicate.
            guard = guard.opposite() if guard else _never(s)
        s.code.append(_planned(s, item, guard))


def _never(s: Selector) -> Guard:
    flag = s.new_flag()
    anything = s.payload.header.source(Type.UD, 1)
    unequal = {"condition": Condition.NE, "flag": flag, "exec_size": s.simd}
    reason = "a forward goto takes the lanes that fail its predicate, so all must fail"
    s.emit(Opcode.CMP, null(Type.UD), anything, anything, **unequal, reason=reason)
    return Guard(flag)
