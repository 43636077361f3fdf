"""Single blocks: the model, given the latencies of Intel's compiler, beside that one's schedule.

ocloc dumps the cycle at which it expects each instruction of a block to start. The model gets the
same block from ocloc's assembly, and runs it as one thread.
"""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from backend.isa import latencies
from backend.isa.instruction import Instruction, instructions_of
from backend.isa.latencies import Cost, Work
from backend.isa.opcodes import Form, Opcode, SyncFunction
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9, GEN11, XE_HPG, XE_LP, Target
from backend.isa.types import Type
from backend.timing.activity import ThreadTrace
from backend.timing.replay import replay
from backend.timing.timings import timings_of
from benchmarks.peers import ocloc_command

TOLERANCE = 0.10
SHORTEST = 30  # cycles. Shorter blocks agree too easily

_SLOW = "bfe bfi1 bfi2 bfrev cbit dp2 dp3 dp4 dph fbh fbl lrp mac mach pln"
# From visa/LocalScheduler/LatencyTable.cpp. It knows one pipe, and no wait at a barrier.
_INTEL_GEN9 = replace(
    latencies.GEN9,
    pipes=dict.fromkeys(Work, (0,)),
    packed_types=frozenset({Type.HF}),
    half_rate_opcodes=frozenset(Opcode[name.upper()] for name in _SLOW.split()),
    plain=Cost(2, 14),
    dword_multiply=Cost(2, 14),
    qword=Cost(2, 14),
    double=Cost(2, 14),
    math=Cost(4, 22),
    slow_math=Cost(8, 30),
    integer_division=Cost(4, 22),
    gather_lane=0,
    bank_conflict=0,
    accumulator=14,
    flag=14,
    tracked_bytes=1,
    writes_wait=False,
    cache=400,
    local_memory=400,
    sampler=300,
    fence=400,
    barrier=0,
)
_INTEL_XE = replace(
    _INTEL_GEN9,
    half_rate_opcodes=frozenset(),
    plain=Cost(1, 10, 1),
    dword_multiply=Cost(1, 10, 1),
    qword=Cost(2, 10, 1),
    double=Cost(2, 10, 1),
    math=Cost(4, 17, 4),
    slow_math=Cost(4, 17, 4),
    integer_division=Cost(4, 17, 4),
    accumulator=6,
    flag=16,
    cache=146,
    local_memory=28,
    sampler=214,
    fence=23,
)
INTEL_LATENCIES = {GEN9: _INTEL_GEN9, GEN11: _INTEL_GEN9, XE_LP: _INTEL_XE, XE_HPG: _INTEL_XE}

_OPTIONS = "-dumpSchedule -dontUseMultiThreadedLatencies"
_SCHEDULED = re.compile(r"^ *(\d+) +(\w+)\[\d+\]I\d+L(\d+)E.* // \$(-?\d+)", re.MULTILINE)
_ORIGIN = re.compile(r"//.*\$(\d+)")  # the number of the vISA instruction that it came from
# The schedule's names for what the assembly may call otherwise.
_SAME = {"sends": "send", "wait": "sync", "mac": "mad", "macl": "mach", "while": "goto"}


class Block(NamedTuple):
    name: str
    instructions: list[Instruction]  # empty if the assembly lacks any of the schedule's
    scheduled: int  # cycles


def blocks_of(source: Path, target: Target) -> Iterator[Block]:
    with TemporaryDirectory() as folder:
        dump = {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": folder}
        environment = os.environ | dump | {"IGC_VISAOptions": _OPTIONS}
        command = ocloc_command(source, target)
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        for listing in sorted(Path(folder).glob("*.asm")):
            yield from _blocks_in(listing, source.stem, target)


def _blocks_in(listing: Path, name: str, target: Target) -> Iterator[Block]:
    """Later passes add instructions and annotations, which are left out."""
    text = listing.read_text()
    text = text[text.index("_main:\n") + len("_main:") :]  # the payload's loads come before
    lines = text.splitlines()
    unused = defaultdict(list)
    for each in instructions_of(parse_assembly(text, listing.name, target)):
        origin = _ORIGIN.search(lines[each.origin.location.line - 1])
        if origin and (each.opcode is not Opcode.SYNC or each.subfunction is SyncFunction.BAR):
            unused[_key(each.opcode.mnemonic, origin[1])].append(replace(each, annotation=None))
    schedules = listing.parent.glob(f"{listing.stem}.bb*.schedule")
    for number, path in sorted((int(path.suffixes[-2][3:]), path) for path in schedules):
        rows = [row for row in _SCHEDULED.findall(path.read_text()) if row[1] != "intrinsic"]
        if not rows:
            continue
        queues = [unused[_key(mnemonic, origin)] for _, mnemonic, _, origin in rows]
        found = [queue.pop(0) for queue in queues if queue]
        cycles = int(rows[-1][0]) + int(rows[-1][2]) - int(rows[0][0])
        yield Block(f"{name} B{number}", found if len(found) == len(rows) else [], cycles)


def _key(mnemonic: str, origin: str) -> tuple[str, str]:
    return _SAME.get(mnemonic, mnemonic), origin


def varied(blocks: Iterable[Block]) -> list[Block]:
    """Those that are long enough, and only one for each sequence of opcodes."""
    kept = {}
    for block in blocks:
        if block.scheduled >= SHORTEST:
            kept[tuple(each.opcode for each in block.instructions) or block.name] = block
    return [*kept.values()]


def modelled(block: Block, target: Target) -> float:
    """In ocloc's schedule, a block that ends with a branch lasts until its last reply."""
    code = block.instructions
    if not code:
        return 0
    intel = replace(target, latencies=INTEL_LATENCIES[target])
    timings = timings_of(code, range(len(code)), intel)
    trace = ThreadTrace(np.arange(len(code), dtype=np.int32), np.ones(len(code), np.int64))
    replayed = replay(timings, timings.rows, [[trace]], 1, 1)
    if code[-1].opcode.form is not Form.BRANCH:
        return replayed.cycles
    replies = [
        start + timings.rows["result"][position]
        for position, start in replayed.issues[["position", "start"]].tolist()
        if _is_read(code[position])
    ]
    return max([replayed.cycles, *replies])


def _is_read(instruction: Instruction) -> bool:
    message = instruction.message
    return message is not None and (message.kind.reads or message.operation is not None)


def errors(blocks: Iterable[Block], target: Target) -> dict[str, float]:
    """By the block's name. A negative one means that the model is faster."""
    return {block.name: modelled(block, target) / block.scheduled - 1 for block in blocks}
