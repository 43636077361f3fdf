"""Runs random instructions between inaccessible pages: `python -m tests.sim.wild_code SEED COUNT`.

A stray access ends this process with a signal, which is why the tests start it as a child.
"""

import ctypes
import mmap
import random
import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from backend.abi.launch import make_launch
from backend.base.errors import Error
from backend.encode.decoder import decode
from backend.encode.encoder import encode
from backend.isa.instruction import Condition, Instruction, Option, Predicate
from backend.isa.messages import AtomicOperation, Layout, Message
from backend.isa.opcodes import CALL_OPCODES, Form, MathFunction, Opcode
from backend.isa.operands import (
    Destination,
    Flag,
    Immediate,
    Indirect,
    Region,
    Register,
    RegisterFile,
    Source,
)
from backend.isa.targets import GEN9
from backend.isa.types import COMMON_TYPES, Type
from backend.sim import machine as machine_module
from backend.sim.dispatch import Dispatch
from backend.sim.driver import kernel_dispatch
from backend.sim.layout import LINE, Status
from backend.sim.observer import Observer, RaceCells, track_undefined
from backend.sim.observer_layout import NEVER, TrapKind
from backend.sim.predecode.program import MicroProgram
from backend.sim.reports import error_of, findings_of
from backend.sim.routines import OpAction
from backend.sim.stepping.timeline import Timeline, Trap
from gbetui.debug.effects import effect_of
from tests.sim.harness import END, kernel

_CANARY = 0x5A
_NOPS = [Instruction(Opcode.NOP)] * 3  # for branches to aim at
_libc = ctypes.CDLL(None)


def fenced(size, slack=0):
    """Memory that ends `slack` bytes before an inaccessible page, and all of its pages."""
    page = mmap.PAGESIZE
    inner = (size + slack) // page * page + page
    whole = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
    for start in (0, page + inner):
        assert _libc.mprotect(ctypes.c_void_p(whole.ctypes.data + start), page, 0) == 0
    pages = whole[page:-page]
    return pages[inner - slack - size :][:size], pages


OPCODES = [each for each in Opcode if each in GEN9.opcodes]


class Generator(random.Random):
    def storage(self):
        if self.random() < 0.1:
            return Indirect(self.randrange(16), self.choice([0, 0, 4, -512, 511]))
        if self.random() < 0.15:
            return Register(self.choice([*RegisterFile]), self.choice([0, 0, 0, 1, 2]))
        return Register(RegisterFile.GRF, self.choice([0, 5, 10, 12, 14, 16, 126, 127, 255]))

    def place(self, type):
        return self.storage(), type, self.choice([0, 0, 0, 1, 3, 7, 31])

    def source(self, type):
        if type.is_vector or self.random() < 0.2:
            return Immediate(self.getrandbits(self.choice([3, 8 * type.size])), type)
        region = Region(self.choice([None, 0, 1, 8, 32]), 1 << self.randrange(5), self.randrange(5))
        return Source(*self.place(type), region, self.random() < 0.2, self.random() < 0.2)

    def descriptors(self):
        kind, size = self.choice(GEN9.messages.kinds), self.choice([1, 2, 4, 4, 8])
        message = Message(
            kind,
            surface=self.choice([0, 0, 1, 1, 2, 77, 253, 254, 255]),
            lanes=self.choice([8, 16]),
            element_size=32 << size % 3 if kind.layout in (Layout.BLOCK, Layout.SCRATCH) else size,
            components=tuple(range(self.choice([1, 2, 4]))),
            operation=self.choice([*AtomicOperation]) if kind.layout is Layout.ATOMIC else None,
            replies=self.random() < 0.5,
        )
        made = GEN9.messages.encode(message)
        if self.random() < 0.03:
            return GEN9.messages.decode(
                made.extended, Source(Register(RegisterFile.ADDRESS), Type.UD)
            )
        return GEN9.messages.decode(
            made.extended, made.main ^ (self.random() < 0.3) << self.randrange(29)
        )

    def instruction(self):
        opcode = self.choice([*OPCODES, *[Opcode.SENDS] * 40, *[Opcode.MOV, Opcode.ADD] * 10])
        is_float = self.random() < 0.4
        types = self.choices([each for each in COMMON_TYPES if each.is_float == is_float], k=3)
        function = self.choice([*MathFunction]) if opcode is Opcode.MATH else None
        instruction = Instruction(
            opcode,
            exec_size=self.choice([1, 2, 4, 8, 8, 16, 32]),
            dst=Destination(*self.place(self.choice(COMMON_TYPES)), self.randrange(5)),
            sources=tuple(map(self.source, types[: (function or opcode).source_count])),
            channel_offset=self.choice([0, 0, 0, 4, 16, 28]),
            no_mask=self.random() < 0.5,
            predicate=self.choice(
                [None, None, Predicate(), Predicate(True, "any4h"), Predicate(False, "allv")]
            ),
            condition=self.choice([None] * 12 + [*Condition]),
            flag=Flag(self.randrange(3), self.randrange(2)),
            saturate=self.random() < 0.2,
            function=function,
            options=frozenset([Option.ACCUMULATOR_WRITE] * (self.random() < 0.1)),
        )
        if opcode.form is Form.SEND:
            return replace(instruction, descriptors=self.descriptors())
        if opcode.form is not Form.BRANCH:
            return instruction
        jip, uip = (16 * self.randint(-2, 3) for _ in range(2))
        if opcode in (*CALL_OPCODES, Opcode.JMPI) and self.random() < 0.3:
            instruction = replace(instruction, sources=(self.source(Type.D),))
        return replace(instruction, jip=jip, uip=uip, branch_control=self.random() < 0.3)

    def mutated(self, instruction):
        """With some bits of its encoding flipped, if that leaves an instruction."""
        try:
            data = bytearray(encode([instruction], GEN9).data)
            for _ in range(3):
                data[self.randrange(len(data))] ^= 1 << self.randrange(8)
            return next(
                each for each in decode(bytes(data), target=GEN9) if isinstance(each, Instruction)
            )
        except Error:
            return instruction

    def runnable_instruction(self):
        """Mostly one that is not refused, as the first refusal ends a run."""
        while True:
            instruction = self.instruction()
            instruction = self.mutated(instruction) if self.random() < 0.2 else instruction
            program = MicroProgram([*_NOPS, instruction, *_NOPS], Dispatch(GEN9, []))
            program.predecode(len(_NOPS), 0b11100)
            is_refused = program.ops[1]["routine"] == OpAction.REFUSE
            if not is_refused or self.random() < 0.002:
                return instruction

    def prologue(self):
        """Offsets in r12 and addresses in r14 that straddle an end of the first buffer."""
        return f"""mul (8) r12.0<1>:d r10.0<8;8,1>:d {self.choice([1, 3, 4, 16])}:w
            add (8) r12.0<1>:d r12.0<8;8,1>:d {self.choice([-9, -8, 0, 20, 2**31 - 9])}:d
            add (8) r14.0<1>:q r12.0<8;8,1>:d r5.0<0;1,0>:q
            (W) mov (16) a0.0<1>:uw {self.choice([0, 384, 4090, 65535])}:uw
            (W) mov (1) a0.0<1>:ud {self.choice([384, 0x02106E00, 0x02026E01])}:ud
            (W) mov (1) cr0.0<1>:ud {self.getrandbits(11) & ~1}:ud"""


def run_plainly(machine):
    while (status := machine.advance(1000)) is Status.RUNNING:
        pass
    return status


def run_checked(machine):
    observer = Observer(machine)
    cells = RaceCells(observer)
    track_undefined(observer)
    while (status := run_plainly(machine)) is Status.NEEDS_CELLS:
        cells.narrow()
    return status


def run_there_and_back(machine):
    def contents():
        return [memory.data.tobytes() for memory in machine.memories]

    timeline = Timeline(machine)
    start, everywhere = contents(), Trap(TrapKind.WRITE, span=range(1 << 62))
    timeline.seek(NEVER)
    timeline.previous_hit([everywhere], None)
    if machine.thread_record(thread := int(machine.fields["thread"]))["state"] == 0:
        effect_of(timeline, thread, 1, {})
    timeline.restart()
    assert contents() == start
    timeline.observer.set(until=NEVER)
    return run_plainly(machine)


def run_one(seed):
    """How the run ended, and the rules of its findings."""
    generator = Generator(seed)
    memory = {"local_memory": generator.choice([0, 10, 64]), "scratch_memory": 64}
    executable = kernel(generator.prologue(), "abc", generator.choice([8, 16, 32]), "", **memory)
    wild = [generator.runnable_instruction() for _ in range(12)]
    executable = replace(executable, code=[*executable.code, *wild, *kernel("", end=END).code[2:]])

    sizes = [generator.randint(1, 70) for _ in range(2)]
    (first, first_pages), (frozen, frozen_pages) = map(fenced, sizes)
    first_pages[:] = frozen_pages[:] = _CANARY
    frozen.flags.writeable = False
    launch = make_launch(executable.interface, 40, 20, [first, frozen, None], target=GEN9)
    dispatch = kernel_dispatch(executable, launch)
    machine = machine_module.Machine(executable.code, dispatch, step_limit=300)
    status = [run_plainly, run_checked, run_there_and_back][seed % 3](machine)

    assert (first_pages[: -first.size] == _CANARY).all() and (frozen_pages == _CANARY).all()
    for index, thread in enumerate(dispatch.threads):
        record = machine.thread_record(index)
        assert (record["dispatch_mask"], record["always"]) == (thread.mask, -1)
    if status not in (Status.FINISHED, Status.STEP_LIMIT):
        assert error_of(machine, status).message
    changed = ["wrote"] * bool((first != _CANARY).any())
    return [status.name, *changed, *{finding.rule for finding in findings_of(machine)}]


def main(first_seed, count):
    machine_module.aligned_zeros = lambda size: fenced(size, -size % LINE)[0]
    seen = Counter()
    for seed in range(first_seed, first_seed + count):
        print(f"seed {seed}", file=sys.stderr, flush=True)
        seen.update(run_one(seed))
    print(*(f"{name} {times}" for name, times in sorted(seen.items())), sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
