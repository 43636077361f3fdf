"""Random kernels whose indices go astray, each with a twin that tests every index in its source.

`python -m tests.sim.random_indices FIRST COUNT` compares more of them than the tests do.
"""

import random
import sys

import numpy as np

import gbetui
from backend.isa.targets import GEN9, find_target

ITEMS = 32
LENGTH = 16  # of every array
ARRAYS = ("g", "h", "p", "q", "l", "m", "c", "d")
PAIRS = ("gh", "pq", "lm", "cd")
SPACES = {"g": "global", "p": "private", "l": "local", "c": "constant"}
_WILD = (1 << 30, -(1 << 30), 1 << 32, (1 << 31) - 8, LENGTH, -1, 1 << 34)

_START = """\
constant int c[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
constant int d[16] = {2, 7, 1, 8, 2, 8, 1, 8, 2, 8, 4, 5, 9, 0, 4, 5};
kernel void k(global int *g, global int *h, global const int *ints, global const long *longs,
              global int *out, global int *strays, int i, long j, uint u, int n) {
  int p[16], q[16], id = get_global_id(0), sum = 0;
  local int l[16], m[16];
  for (int e = 0; e < 16; e++) { p[e] = id + e; q[e] = id * e; }
  l[id & 15] = id; m[id & 15] = -id;
  barrier(CLK_LOCAL_MEM_FENCE);
"""
_END = "  out[id] = sum + p[n] + q[n] + l[n] + m[n];\n}\n"


class _Writer:
    """Each line exists twice: with an access, and with a test of its index in the place of it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.names = 0

    def add(self, text, twin=None):
        self.lines.append((text, twin or text))

    def new_name(self):
        self.names += 1
        return f"v{self.names}"

    def index(self, variables, depth=2):
        pick = self.random.choice
        if depth == 0 or self.random.random() < 0.3:
            loads = ["ints[id]", "longs[id]", "(uint)ints[id]", "(short)ints[id]"]
            small = ["(id & 3)", "(get_local_id(0) & 3)", "get_group_id(0)", "1", "n"]
            return pick(
                pick([loads, small, ["i", "j", "u"], variables or small, variables or loads])
            )
        a = self.index(variables, depth - 1)
        b = self.index(variables, depth - 1)
        return pick(
            [
                f"((long){a} + {b})",
                f"(int)((uint){a} + (uint){b})",
                f"((uint){a} * 2 + 1)",
                f"((long){a} * 2)",
                f"(3 - (long){a})",
                f"((long){a} >> 1)",
                f"({a} & 7)",
                f"((uint){a} % 9)",
                f"min((long){a}, (long){b})",
                f"({self.condition(variables)} ? (long){a} : (long){b})",
            ]
        )

    def condition(self, variables):
        choices = ["id & 1", "id < 20", "ints[id] > 1", "n > 2", "(float)id * 0.5f > 3.0f"]
        return f"({self.random.choice(choices + [f'{v} & 1' for v in variables])})"

    def access(self, array, index, offset="0"):
        line = _START.count("\n") + len(self.lines) + 1
        forms = [f"sum += {array}[{index}];"]
        if array[0] not in "cd":
            forms.append(f"{array}[{index}] = id;")
        test = f"if ((ulong)({offset} + (long){index}) >= {LENGTH}) strays[{line}] = 1;"
        self.add(f"{self.random.choice(forms)} out[id] = sum;", test)

    def block(self, variables, pointers, depth):
        for _ in range(self.random.randint(1, 3)):
            kinds = [self.plain, self.plain, self.pointer] + [self.branch, self.loop] * bool(depth)
            self.random.choice(kinds)(variables, pointers, depth)

    def plain(self, variables, pointers, depth):
        if pointers and self.random.random() < 0.7:
            pointer = self.random.choice(pointers)
            step = self.index(variables, 0)
            self.access(pointer, self.random.choice(["0", step]), f"{pointer}_at")
            if self.random.random() < 0.5:
                self.add(f"{pointer} += {step};", f"{pointer}_at += {step};")
        else:
            self.access(self.random.choice(ARRAYS), self.index(variables))

    def pointer(self, variables, pointers, depth):
        first, second = self.random.choice(PAIRS)
        name = first + self.new_name()
        base = self.random.choice([first, f"({self.condition(variables)} ? {first} : {second})"])
        start = self.index(variables, 1)
        self.add(f"{SPACES[first]} int *{name} = {base} + {start};", f"long {name}_at = {start};")
        pointers.append(name)
        self.plain(variables, pointers, depth)

    def branch(self, variables, pointers, depth):
        name = self.new_name()
        self.add(f"long {name} = {self.index(variables, 1)}; if {self.condition(variables)} {{")
        self.block([*variables], [*pointers], depth - 1)
        self.add(f"{name} = {self.index(variables, 1)}; }}")
        variables.append(name)

    def loop(self, variables, pointers, depth):
        counter = self.new_name()
        carried = self.new_name()
        rounds = self.random.choice(["n", "(id & 3)", "(ints[id] & 3)"])
        self.add(f"long {carried} = {self.index(variables, 0)};")
        self.add(f"for (int {counter} = 0; {counter} < {rounds}; {counter}++) {{")
        inner = [*variables, counter, carried]
        if self.random.random() < 0.3:
            self.add(f"if {self.condition(inner)} {self.random.choice(['break', 'continue'])};")
        self.block(inner, [*pointers], depth - 1)
        self.add(f"{carried} += {self.index(variables, 0)}; }}")
        variables.append(carried)


def sources(seed):
    writer = _Writer(seed)
    writer.block([], [], 2)
    writer.block([], [], 2)
    texts = zip(*writer.lines, strict=True)
    return [_START + "".join(f"  {line}\n" for line in lines) + _END for lines in texts]


def arguments(generator):
    """Most values are small. At most one is wild, in one work-item."""
    small = [np.array([generator.randint(0, 1) for _ in range(ITEMS)]) for _ in range(2)]
    scalars = np.array([generator.randint(0, 2) for _ in range(3)])
    if target := generator.choice([[], [small[0]], [small[1]], [scalars]]):
        target[0][generator.randrange(len(target[0]))] += generator.choice(_WILD)
    buffers = [np.zeros(LENGTH, np.int32), np.zeros(LENGTH, np.int32)]
    buffers += [small[0].astype(np.int32), small[1], np.zeros(ITEMS, np.int32)]
    i, j, u = scalars.astype(np.int32)[0], scalars[1], scalars.astype(np.uint32)[2]
    return [*buffers, np.zeros(512, np.int32), i, j, u, np.int32(generator.randint(1, 3))]


def verdicts(seed, launches=8, target=GEN9):
    """For each launch, the lines with findings, and those whose index is out of bounds."""
    source, twin = sources(seed)
    kernel = gbetui.compile(source, simd=target.simd_widths[seed % 2], target=target.name)["k"]
    witness = gbetui.compile(twin)["k"]
    generator = random.Random(seed)
    for _ in range(launches):
        given = arguments(generator)
        findings = kernel.run(ITEMS, 16, *given).findings
        assert not witness.run(ITEMS, 16, *given).findings
        yield {each.line for each in findings}, set(np.flatnonzero(given[5]).tolist())


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    target = find_target(sys.argv[3]) if sys.argv[3:] else GEN9
    launches = faulty = wrong = 0
    for seed in range(first, first + count):
        for found, true in verdicts(seed, target=target):
            launches += 1
            faulty += bool(true)
            if bool(found) != bool(true):
                wrong += 1
                print(f"seed {seed}: findings at {sorted(found)}, faults at {sorted(true)}")
            elif found != true:
                print(f"seed {seed}: other lines, {sorted(found)} for {sorted(true)}")
    print(f"{launches} launches, {faulty} with faults, {wrong} judged wrongly")
    sys.exit(bool(wrong))
