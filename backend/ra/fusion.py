"""Fused EUs run two threads in step, so a thread can run a block in which it has no lane.

Its `(W)` instructions then still run. What they leave in registers and in scratch does no harm:
uniform values and lifetimes already allow for lanes that wait elsewhere. That leaves messages.
"""

from dataclasses import replace

from backend.base.errors import InternalError
from backend.base.provenance import Origin, derive
from backend.isa.executable import Executable
from backend.isa.instruction import Condition, Instruction, Label, Predicate
from backend.isa.messages import Layout
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import NULL, Destination, Register, RegisterFile, Source, VirtualFlag
from backend.isa.types import Type
from backend.ra.paths import thread_blocks

_WHY = (
    "on this target a thread can be dragged through a block with no running lane, "
    "where a (W) message would still be sent; so it is sent only if this flag shows a lane"
)


def guard_idle_sends(selected: Executable) -> Executable:
    """Predicates the `(W)` messages under branches on some lane running.

    Needs selected code. Afterwards a thread with no lane only reads through surfaces, which
    answer any address. This is Wa_1407528679.
    """
    assert selected.interface is not None
    simd = selected.interface.simd
    blocks = thread_blocks(selected.code)
    may_idle = iter([block.is_divergent for block in blocks for _ in block.positions])
    code: list[Instruction | Label] = []
    flag = None
    for item in selected.code:
        if isinstance(item, Instruction) and next(may_idle) and _does_harm(item):
            if item.predicate:
                raise InternalError("a (W) send under a branch has a predicate of its own")
            if flag is None:
                flag = VirtualFlag(f"running{len(code)}")
                code += _running_lanes(flag, simd, item.origin)
            item = replace(item, flag=flag, predicate=Predicate(reduction=f"any{simd}h"))
        elif isinstance(item, Label) or item.opcode.form is Form.BRANCH:
            flag = None
        code.append(item)
    return replace(selected, code=tuple(code))


def _does_harm(instruction: Instruction) -> bool:
    if not (instruction.descriptors and instruction.no_mask):
        return False
    message = instruction.message
    if message is None:  # its descriptor is in a0, and may be anything
        return True
    # A fence changes nothing, and fused threads reach a barrier together.
    is_control = message.kind.layout is Layout.CONTROL
    return not is_control and (message.kind.writes or message.kind.is_a64)


def _running_lanes(flag: VirtualFlag, simd: int, send: Origin) -> list[Instruction]:
    """A comparison that all lanes fail, and then one that the running lanes pass."""
    anything = Source(Register(RegisterFile.GRF, 0), Type.UW)
    return [
        Instruction(
            Opcode.CMP,
            simd,
            Destination(NULL, Type.UW),
            (anything, anything),
            no_mask=condition is Condition.NE,
            condition=condition,
            flag=flag,
            origin=derive(guard_idle_sends.__name__, send, reason=_WHY),
        )
        for condition in (Condition.NE, Condition.EQ)
    ]
