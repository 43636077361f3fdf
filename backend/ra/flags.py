"""Flag allocation. When the flags run out, the one that is needed last waits in a register."""

from collections import defaultdict
from dataclasses import replace

from backend.base.provenance import Origin, derive
from backend.isa.executable import Executable
from backend.isa.instruction import Code, Instruction, Label, instructions_of
from backend.isa.opcodes import Opcode
from backend.isa.operands import (
    Destination,
    Flag,
    Register,
    RegisterFile,
    Source,
    VirtualFlag,
    VirtualRegister,
)
from backend.isa.targets import Target
from backend.isa.types import Type


def allocate_flags(selected: Executable) -> Executable:
    """Gives each virtual flag a real one.

    Needs legal code in which no virtual flag outlives its block. Afterwards none is left.
    """
    assert selected.interface is not None
    allocator = _FlagAllocator(selected.code, selected.target, selected.interface.simd)
    return replace(selected, code=tuple(allocator.run()))


class _FlagAllocator:
    def __init__(self, code: Code, target: Target, simd: int) -> None:
        self._type = Type.UW if simd <= Type.UW.bits else Type.UD  # a bit for each lane
        numbers = range(0, target.flag_subregisters, self._type.size // Type.UW.size)
        self._flags = [Flag(*divmod(number, 2)) for number in numbers]
        self._code = code
        self._result: list[Instruction | Label] = []
        self._held: dict[VirtualFlag, Flag] = {}
        self._saved: dict[VirtualFlag, VirtualRegister] = {}
        self._origins: dict[VirtualFlag, Origin] = {}
        self._reasons: dict[VirtualFlag, str] = {}
        self._uses: dict[VirtualFlag, list[int]] = defaultdict(list)  # still to come, last first
        for position, item in reversed(list(enumerate(code))):
            if isinstance(item, Instruction) and isinstance(item.flag, VirtualFlag):
                self._uses[item.flag].append(position)

    def run(self) -> list[Instruction | Label]:
        loop_starts = {i.jip for i in instructions_of(self._code) if i.opcode is Opcode.WHILE}
        for item in self._code:
            if isinstance(item, Label) and item in loop_starts:
                # A loop within a block: a save inside it would run more than once.
                for flag in list(self._held):
                    self._save(flag, "a loop over buffers follows, and no flag is kept through it")
            elif isinstance(item, Instruction) and isinstance(item.flag, VirtualFlag):
                item = replace(item, flag=self._use(item.flag, item))
            self._result.append(item)
        return self._result

    def _use(self, flag: VirtualFlag, instruction: Instruction) -> Flag:
        if instruction.opcode is Opcode.SEL and instruction.condition:
            return self._flags[0]  # a minimum or maximum names a flag, but leaves it alone
        self._origins.setdefault(flag, instruction.origin)
        if flag not in self._held:
            if len(self._held) == len(self._flags):
                latest = max(self._held, key=lambda other: self._uses[other][-1])
                reason = f"all {len(self._flags)} flags were in use, and this one was needed last"
                self._save(latest, reason)
            self._held[flag] = next(f for f in self._flags if f not in self._held.values())
            if flag in self._saved:
                self._copy(flag, self._saved.pop(flag), restores=True)
        self._uses[flag].pop()
        return self._held[flag] if self._uses[flag] else self._held.pop(flag)

    def _save(self, flag: VirtualFlag, reason: str) -> None:
        self._reasons[flag] = reason
        self._saved[flag] = VirtualRegister(f"saved_{flag.name}", 4, 4)
        self._copy(flag, self._saved[flag], restores=False)
        del self._held[flag]

    def _copy(self, flag: VirtualFlag, word: VirtualRegister, *, restores: bool) -> None:
        real = self._held[flag]
        register = Register(RegisterFile.FLAG, real.number)
        if restores:
            dst = Destination(register, self._type, real.half)
            source = Source(word, self._type)
        else:
            dst = Destination(word, self._type)
            source = Source(register, self._type, real.half)
        rule = "restore_flag" if restores else "save_flag"
        origin = derive(rule, self._origins[flag], reason=self._reasons[flag])
        self._result.append(Instruction(Opcode.MOV, 1, dst, (source,), no_mask=True, origin=origin))
