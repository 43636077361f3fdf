"""Checks what Intel's compiler makes of piglit's programs: `python -m benchmarks.rules`.

The peer is the decoder, which any binary has been through before it is checked.
"""

import argparse
import sys
import time

from backend.encode.binaries import read_binary
from backend.encode.decoder import decode, split
from backend.isa.instruction import instructions_of
from backend.isa.rules import check_code
from backend.isa.targets import GEN9, find_target
from tests.piglit.corpus import chosen_programs
from tests.piglit.ocloc import NotBuiltError, ocloc_zebin


def scaling(target):
    """One kernel with loops and branches, repeated. Its end is cut off, so that all is reached."""
    (program,) = chosen_programs(["builtin-float-sincos"])
    kernels = read_binary(ocloc_zebin(program, target), program.name)
    kernel = max(kernels, key=lambda each: len(each.code))
    instructions = instructions_of(kernel.executable.code)
    end = next(position for position, each in enumerate(instructions) if each.ends_thread)
    body = b"".join(split(kernel.code)[:end])
    for size in (25_000, 50_000, 100_000):
        code = decode(body * -(-size // end), target=target)
        count = len(instructions_of(code))
        started = time.process_time()
        check_code(code, target)
        seconds = time.process_time() - started
        print(f"{count:,} instructions: {seconds:.1f} s, {seconds / count * 1e6:.0f} µs each")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", type=find_target, default=GEN9)
    parser.add_argument("--every", type=int, default=1, help="only every Nth file")
    parser.add_argument("--scaling", action="store_true", help="time ever longer kernels instead")
    options = parser.parse_args()
    target = options.target
    if options.scaling:
        return scaling(target)
    programs = chosen_programs()[:: options.every]
    instructions = findings = 0
    reading = checking = 0.0
    for program in programs[:]:
        try:
            zebin = ocloc_zebin(program, target)
        except NotBuiltError:
            programs.remove(program)
            continue
        started = time.process_time()
        kernels = [kernel.executable for kernel in read_binary(zebin, program.name)]
        read = time.process_time()
        found = [
            finding for kernel in kernels for finding in check_code(kernel.code, kernel.target)
        ]
        checking += time.process_time() - read
        reading += read - started
        instructions += sum(len(instructions_of(kernel.code)) for kernel in kernels)
        findings += len(found)
        for finding in found:
            print(f"{program.name}: {finding.rule}: {finding.message}")
    print(f"{len(programs)} programs, {instructions:,} instructions, {findings} findings")
    print(f"{checking / instructions * 20_000:.2f} s of CPU time for each 20,000 instructions")
    print(f"{checking / reading:.2f} times as long as reading the binaries")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
