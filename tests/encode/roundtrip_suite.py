"""Round trips of all that ocloc makes of piglit's programs, with iga64 as the witness.

    PIGLIT_DIR=... python -m tests.encode.roundtrip_suite [--target T] [--newer] [NAME]...

Set PIGLIT_ZEBINS to a folder to keep ocloc's output between runs. `--every N` takes a sample.
With `--compiler gbetui` it is our own code that makes the trips.
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from backend.base.errors import Error
from backend.encode.binaries import read_binary
from backend.encode.decoder import split
from backend.encode.encoder import encode
from backend.isa.instruction import instructions_of
from backend.isa.listing import format_listing, parse_listing
from backend.isa.opcodes import Opcode
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_instruction
from backend.isa.rules import check_code
from backend.isa.targets import DEFAULT_TARGET, GEN8, find_target
from benchmarks.forms import our_zebin
from tests.encode import iga
from tests.piglit.corpus import chosen_programs, needs_doubles
from tests.piglit.ocloc import NotBuiltError, ocloc_zebin


def _bits(high, low):
    return (1 << high + 1) - (1 << low)


# The fields that IGA's syntax cannot express, as docs/assembly.md lists them.
INEXPRESSIBLE = {
    Opcode.WHILE: ("bit 28 of while", _bits(28, 28)),
    Opcode.CALL: ("the dst type and implicit source of call", _bits(40, 37) | _bits(88, 80)),
    Opcode.RET: ("the source type of ret", _bits(46, 43)),
}
# Gen9 keeps a part of the extended descriptor in these bits.
INEXPRESSIBLE_BY_TARGET = {GEN8: {Opcode.SEND: ("the region of a send's payload", _bits(88, 80))}}


@dataclass
class Report:
    counts: Counter = field(default_factory=Counter)
    failures: list = field(default_factory=list)


def check_program(program, target_name=DEFAULT_TARGET.name, newer=False, is_ours=False, simd=None):
    report = Report()
    target = find_target(target_name)
    if is_ours and needs_doubles(program) and not target.has_doubles:
        report.counts["files that need doubles"] += 1
        return report
    try:
        zebin = (
            _our_zebin(program, target, simd) if is_ours else ocloc_zebin(program, target, newer)
        )
        for kernel in read_binary(zebin, program.name):
            problems = check_kernel(kernel, report.counts, newer)
            report.failures += [f"{program.name}: {kernel.name}: {each}" for each in problems]
    except NotBuiltError:
        report.counts["files that ocloc does not build"] += 1
        return report
    except (Error, iga.IgaError) as error:
        report.failures.append(f"{program.name}: {error}")
    report.counts["files"] += 1
    return report


def _our_zebin(program, target, simd):
    source = program.source_path.read_text(encoding="latin-1")
    return our_zebin(source, program.source_path, target, program.options, simd)


def check_kernel(kernel, counts, newer=False):
    """Yields what is wrong."""
    target = kernel.target
    code = kernel.executable.code
    instructions = instructions_of(code)
    counts.update(kernels=1, instructions=len(instructions))
    if encode(code, target).data != kernel.code:
        yield "decoding then encoding changes the bytes"
    listing = format_listing(kernel.executable)
    ours = encode(parse_listing(listing, "listing", target).code, target).data
    if iga.assemble(listing, target=target, newer=newer) != ours:
        yield "iga64 assembles our text to other bytes than we do"
    # It warns of how ocloc encodes call and ret.
    text = iga.disassemble(kernel.code, may_warn=True, target=target, newer=newer)
    from_igas_text = encode(parse_assembly(text, "iga64", target), target).data
    inexpressible = INEXPRESSIBLE | INEXPRESSIBLE_BY_TARGET.get(target, {})
    pieces = map(split, (kernel.code, ours, from_igas_text))
    for instruction, theirs, mine, igas in zip(instructions, *pieces, strict=True):
        omits_region = instruction.opcode is Opcode.RET and not target.has_scoreboard
        if igas != mine and not omits_region:
            yield f"iga64 reads something else than {format_instruction(instruction)}"
        if difference := int.from_bytes(theirs, "little") ^ int.from_bytes(mine, "little"):
            name, excused = inexpressible.get(instruction.opcode, ("", 0))
            if difference & ~excused:
                yield f"text loses the bits {difference:#x} of {format_instruction(instruction)}"
            else:
                counts[f"instructions that differ in {name}"] += 1
    for finding in check_code(code, kernel.target):
        yield f"{finding.rule} in {format_instruction(instructions[finding.instruction])}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="only the files whose names contain one of these")
    parser.add_argument("--every", type=int, default=1, help="only every Nth file")
    parser.add_argument("--jobs", type=int, default=None, help="processes; by default one a core")
    parser.add_argument("--target", default=DEFAULT_TARGET.name)
    parser.add_argument("--newer", action="store_true", help="use the newer ocloc and iga64")
    parser.add_argument("--compiler", choices=["ocloc", "gbetui"], default="ocloc")
    parser.add_argument("--simd", type=int, help="the width, for gbetui")
    options = parser.parse_args()
    programs = chosen_programs(options.names)
    counts, failures = Counter(), 0
    check = partial(
        check_program,
        target_name=options.target,
        newer=options.newer,
        is_ours=options.compiler == "gbetui",
        simd=options.simd,
    )
    with ProcessPoolExecutor(options.jobs) as pool:
        for report in pool.map(check, programs[:: options.every]):
            counts += report.counts
            failures += len(report.failures)
            for failure in report.failures:
                print(failure, flush=True)
    for name, count in [*sorted(counts.items()), ("failures", failures)]:
        print(f"{count:9,} {name}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
