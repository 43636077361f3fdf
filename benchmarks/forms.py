"""The forms in our code that Intel's compiler never emits: `python -m benchmarks.forms [N]`.

Both compile the samples, some random kernels and piglit's programs (ours: every N-th). A form is an
opcode with its operands' sizes, or a message. With no GPU at hand, that Intel's compiler uses a
form is the best evidence that the hardware runs it.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from backend.isa.instruction import instructions_of
from backend.isa.messages import decode_message
from backend.isa.operands import Immediate, Indirect
from gbetui.samples import samples
from tests.compiler.random_kernels.generator import generate
from tests.piglit.compilers import compile_with_gbetui, compile_with_ocloc
from tests.piglit.corpus import chosen_programs

RANDOM_KERNELS = 30


def _operand(operand):
    kind = f"{'float' if operand.type.is_float else 'int'}{8 * operand.type.size}"
    is_indirect = not isinstance(operand, Immediate) and isinstance(operand.register, Indirect)
    return f"r[a0]:{kind}" if is_indirect else kind


def _form(instruction):
    name = instruction.opcode.mnemonic
    if descriptors := instruction.descriptors:
        if not isinstance(descriptors.message, int):
            return f"{name} with its descriptor in a0"
        message = decode_message(descriptors.extended, descriptors.message)
        operation = message and message.operation
        return f"send {message and message.kind.name} {operation.name if operation else ''}"
    if instruction.function:
        name += f".{instruction.function.name.lower()}"
    operands = [_operand(operand) for _, operand in instruction.operands()]
    return " ".join([name + " (sat)" * instruction.saturate, *operands[:1], *sorted(operands[1:])])


def _forms(kernels):
    codes = (kernel.executable.code for kernel in kernels.values() if kernel.executable)
    return (_form(each) for code in codes for each in instructions_of(code))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("every", nargs="?", type=int, default=1, metavar="N")
    every = parser.parse_args().every
    ours, theirs = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        paths = [sample.path for sample in samples()]
        for seed in range(RANDOM_KERNELS):
            paths.append(Path(folder, f"random_{seed}.cl"))
            paths[-1].write_text(generate(seed))
        own = [SimpleNamespace(path=p, source_path=p, name=p.name, options=[]) for p in paths]
        for number, program in enumerate([*own, *chosen_programs()]):
            theirs.update(_forms(compile_with_ocloc(program)))
            if number < len(own) or number % every == 0:
                ours.update(_forms(compile_with_gbetui(program)))
    unseen = {form: count for form, count in ours.items() if form not in theirs}
    for form, count in sorted(unseen.items()):
        print(f"{count:7}  {form}")
    print(f"{sum(unseen.values()):,} of our {ours.total():,} instructions have such a form")


if __name__ == "__main__":
    main()
