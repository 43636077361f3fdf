"""Checks what Intel's compiler makes of piglit's programs: `python -m benchmarks.rules`.

The peer is the decoder, which any binary has been through before it is checked.
"""

import argparse
import sys
import time

from backend.encode.binaries import read_binary
from backend.isa.instruction import instructions_of
from backend.isa.rules import check_code
from backend.isa.targets import GEN9
from tests.piglit.corpus import chosen_programs
from tests.piglit.ocloc import ocloc_zebin


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    programs = chosen_programs()
    instructions = findings = 0
    reading = checking = 0.0
    for program in programs:
        zebin = ocloc_zebin(program)
        started = time.process_time()
        kernels = read_binary(zebin, program.name)
        read = time.process_time()
        found = [
            finding for kernel in kernels for finding in check_code(kernel.executable.code, GEN9)
        ]
        checking += time.process_time() - read
        reading += read - started
        instructions += sum(len(instructions_of(kernel.executable.code)) for kernel in kernels)
        findings += len(found)
        for finding in found:
            print(f"{program.name}: {finding.rule}: {finding.message}")
    print(f"{len(programs)} programs, {instructions:,} instructions, {findings} findings")
    print(f"{checking / instructions * 20_000:.2f} s of CPU time for each 20,000 instructions")
    print(f"{checking / reading:.2f} times as long as reading the binaries")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
