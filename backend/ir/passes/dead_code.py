"""Remove what no effect depends on."""

from dataclasses import replace

from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.values import Register


def remove_dead_code(function: Function) -> Function:
    definitions = function.definitions()
    pending = [instruction for instruction in function.instructions() if instruction.has_effect]
    needed = set(pending)
    read: set[Register] = set()
    while pending:
        for register in pending.pop().registers_read():
            read.add(register)
            writer = definitions.get(register)
            if writer and writer not in needed:
                needed.add(writer)
                pending.append(writer)

    def without_unread_results(instruction: Instruction) -> Instruction:
        if instruction.opcode is Opcode.ATOMIC and read.isdisjoint(instruction.dsts):
            return replace(instruction, dsts=())
        return instruction

    kept = function.with_bodies(
        [without_unread_results(i) for i in block.instructions if i in needed]
        for block in function.blocks
    )
    return replace(kept, inputs={r: input for r, input in function.inputs.items() if r in read})
