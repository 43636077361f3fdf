"""Removes waits from ocloc's piglit output at random, and counts the copies that get a finding.

    PIGLIT_DIR=... python -m tests.rules.removals --target T [--copies 1000] [--every N]

Set PIGLIT_ZEBINS to a folder to keep ocloc's output between runs. delaying.py judges need.
"""

import argparse
import random
import sys
from collections import Counter
from dataclasses import replace

from backend.encode.binaries import read_binary
from backend.isa.instruction import Instruction, TokenUse, instructions_of
from backend.isa.opcodes import TOKEN_SET_FUNCTIONS, SyncFunction
from backend.isa.printer import format_instruction
from backend.isa.rules import check_code
from backend.isa.targets import find_target
from tests.piglit.corpus import chosen_programs
from tests.piglit.ocloc import NotBuiltError, ocloc_zebin
from tests.rules.delaying import Program, is_needed

MOST_FROM_A_KERNEL = 20
REQUIRED_SHARE = 0.95


def weakenings(instruction, operation):
    """Each way to take one wait away, as the checker and as the judge see it."""
    annotation = instruction.annotation
    if annotation and annotation.distance:
        yield (
            replace(instruction, annotation=replace(annotation, distance=0, pipe=None)),
            replace(operation, distance=0, awaited_pipes=""),
        )
    if annotation and annotation.token is not None and annotation.token_use is not TokenUse.TAKE:
        yield (
            replace(instruction, annotation=replace(annotation, token=None)),
            _without(operation, annotation.token),
        )
    if instruction.subfunction not in TOKEN_SET_FUNCTIONS:
        return
    if instruction.token_set is None:
        yield replace(instruction, subfunction=SyncFunction.NOP), replace(operation, awaits={})
        return
    (mask,) = instruction.sources
    for token in range(32):
        if mask.bits >> token & 1:
            fewer = replace(mask, bits=mask.bits ^ 1 << token)
            yield replace(instruction, sources=(fewer,)), _without(operation, token)


def _without(operation, token):
    return replace(operation, awaits={t: use for t, use in operation.awaits.items() if t != token})


def trials(kernel, chance, newer=False):
    """For some of its waits: whether it is needed, whether a finding follows, and where it was."""
    code = kernel.executable.code
    instructions = instructions_of(code)
    places = [at for at, item in enumerate(code) if isinstance(item, Instruction)]
    program = Program(kernel.code, kernel.target, newer)
    pairs = enumerate(zip(instructions, program.operations, strict=True))
    waits = [(position, *weak) for position, pair in pairs for weak in weakenings(*pair)]
    count = min(-(-len(waits) // 25), MOST_FROM_A_KERNEL)  # small kernels are mostly prologue
    known = {(each.rule, each.instruction) for each in check_code(code, kernel.target)}
    for position, instruction, operation in chance.sample(waits, count):
        copy = [*code[: places[position]], instruction, *code[places[position] + 1 :]]
        found = {(each.rule, each.instruction) for each in check_code(copy, kernel.target)}
        place = (
            f"{kernel.name}, instruction {position}: {format_instruction(instructions[position])}"
        )
        yield is_needed(program, position, operation, chance), bool(found - known), place


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--target", required=True, type=find_target)
    parser.add_argument("--copies", type=int, default=1000, help="that lack a needed wait")
    parser.add_argument("--every", type=int, default=1, help="draw only from every Nth file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--newer", action="store_true", help="use the newer ocloc and iga64")
    parser.add_argument("--verbose", action="store_true", help="list all that the two disagree on")
    options = parser.parse_args()
    if not options.target.has_scoreboard:
        parser.error(f"{options.target.name} has no scoreboard")
    chance = random.Random(options.seed)
    programs = chosen_programs()[:: options.every]
    counts = Counter()  # by whether it is needed, and whether it is found
    while programs and counts[True, True] + counts[True, False] < options.copies:
        program = chance.choice(programs)
        try:
            zebin = ocloc_zebin(program, options.target, options.newer)
        except NotBuiltError:
            programs.remove(program)
            continue
        kernel = chance.choice(read_binary(zebin, program.name))
        for needed, found, place in trials(kernel, chance, options.newer):
            if counts[True, True] + counts[True, False] == options.copies:
                break
            counts[needed, found] += 1
            if needed != found and (needed or options.verbose):
                print(f"{'missed' if needed else 'doubted'}: {program.name}: {place}", flush=True)
    print(f"{counts[True, True]:,} of {options.copies:,} needed waits get a finding when removed")
    needless = counts[False, True] + counts[False, False]
    print(f"{needless:,} more were judged needless; {counts[False, True]:,} of those get a finding")
    return 0 if counts[True, True] >= REQUIRED_SHARE * options.copies else 1


if __name__ == "__main__":
    sys.exit(main())
