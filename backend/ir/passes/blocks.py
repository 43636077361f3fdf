"""A sub-group's block has one address, which all running lanes hold. Its message takes lane 0's."""

from dataclasses import replace

from backend.base.provenance import derive
from backend.ir.analysis.divergence import divergence_of
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import integer
from backend.ir.values import Register

_WHY = (
    "a block has one address, and lane 0 may not be running here, so it comes from those that are"
)


def share_block_addresses(function: Function) -> Function:
    """Makes the address of a sub-group's block uniform where lane 0 may be off.

    Needs ordered SSA with uniforms. Afterwards lane 0 holds the address of every such block.
    """
    varying = {
        i
        for i in function.instructions()
        if i.access and i.access.is_sub_group
        if isinstance(i.address, Register) and i.address not in function.uniforms
    }
    if not varying:
        return function
    divergence = divergence_of(function, within_thread=True)
    shared = set[Register]()
    bodies = []
    for block in function.blocks:
        is_parted = any(
            divergence.lanes_may_wait(at, block.label) for at in divergence.waiting_since
        )
        body = []
        for i in block.instructions:
            if is_parted and i in varying:
                address = function.new_register(i.address.family)
                shared.add(address)
                type = integer(address.family, signed=False)
                origin = derive(share_block_addresses.__name__, i.origin, reason=_WHY)
                body.append(Instruction(Opcode.REDUCE_MAX, type, (address,), (i.address,), origin))
                body.append(i.reading((address, *i.data)))
            else:
                body.append(i)
        bodies.append(body)
    return replace(function.with_bodies(bodies), uniforms=function.uniforms | shared)
