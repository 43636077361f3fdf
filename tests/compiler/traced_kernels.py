"""Compares the debugger's variables with those of a model of the same kernel in Python.

A random kernel has one statement a line. The model logs every variable before and after each
statement. At each instruction, all that the debugger shows for a work-item must agree with one
state that the model logged for that work-item and line. The model must also give the kernel's
results.

    python -m tests.compiler.traced_kernels FIRST_SEED COUNT [TARGET]

With a target, every other kernel computes in `ulong`.
"""

import random
import sys
from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np

import gbetui
from backend.isa.targets import find_target
from backend.variables.notes import LOW_HALF

ITEMS = 8
_MAX_STOPS = 600
_SPILLING_STRIDE = 23  # instructions; such a kernel has many of them, and many variables
_MASKING = 1000  # the first seed whose kernel uses only some bits of its values
_BALLAST = 70  # values that are live together, in a kernel that is to spill


class Generator:
    def __init__(self, seed, spills, masks=False):
        self.masks = masks  # so that only some bits of most values are used
        self.random = random.Random(seed)
        self.lines = []
        self.model = []
        self.indent = 0
        self.count = 0
        self.scalars = ["a", "b", "c", "d"]
        self.readable = ["id", "n"]
        self.cells = [*(f"t[{n}]" for n in range(4)), "s.p", "s.q", "v.x", "v.y"]
        self.is_indexed = self.random.random() < 0.3  # which keeps t in memory
        self.emit("typedef struct { uint p, q; } Pair;")
        self.emit("kernel void k(global uint *src, global uint *out, uint n) {")
        self.emit("uint id = get_global_id(0);")
        self.emit(
            "uint a = src[id], b = 1, c = id * 3, d = n, t[4] = {1, 2, id, 4};",
            "a, b, c, d, t = src[id], 1, id * 3, n, [1, 2, id, 4]",
        )
        self.emit(
            "Pair s = {id, 7}; uint2 v = (uint2)(5, id);",
            "s, v = Parts(p=id, q=7), Parts(x=5, y=id)",
        )
        ballast = [f"w{n}" for n in range(_BALLAST * spills)]
        for number, name in enumerate(ballast):
            text = f"{name} = src[id + {number}] * {2 * number + 3}"
            self.emit(f"uint {text};", text)
        self.readable += ballast[::9]
        self.assign("out[id + 40]", "=", "n")
        self.block(self.random.randint(4, 7), depth=0, in_loop=False)
        for name in ballast:
            text = f"out[id + 48] ^= {name} + src[id]"
            self.emit(f"{text};", text)
        for number, name in enumerate(self.random.sample(self.scalars + self.cells, 4)):
            self.assign(f"out[id + {8 * number}]", "=", f"{name} & 63" if masks else name)
        self.emit("}")

    def source(self):
        return "\n".join(self.lines)

    def emit(self, line, *model):
        self.lines.append(line)
        self.model += ["    " * self.indent + each for each in model]

    def log(self):
        """The model's call that logs the variables, for the next line."""
        names = [*self.readable, *self.scalars, *self.cells]
        return f"log({len(self.lines) + 1}, {{{', '.join(f'{n!r}: {n}' for n in names)}}})"

    def assign(self, target, sign, value):
        result = value if sign == "=" else f"{target} {sign[0]} {value}"
        model = self.log(), f"{target} = ({result}) % 2**32", self.log()
        self.emit(f"{target} {sign} {value};", *model)

    def close(self):
        self.model.append("    " * self.indent + self.log())
        self.indent -= 1

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def value(self, depth=2):
        whole = self.whole_value(depth)
        if not (self.masks and self.random.random() < 0.4):
            return whole
        shapes = ["({} & 255)", "({} << 9)", "({} | 65792)", "({} + 65537)", "(7 - {})"]
        return self.random.choice([*shapes, "(({} & 65535) >> 3)"]).format(whole)

    def whole_value(self, depth):
        choose = self.random.choice
        kind = self.random.random()
        if kind < 0.15:
            return str(self.random.randint(0, 9))
        if kind < 0.5 or not depth:
            return choose(2 * self.scalars + self.readable[-3:] + [choose(self.cells), "id"])
        if kind < 0.62:
            return f"src[({self.value(depth - 1)}) & 31]"
        return f"({self.value(depth - 1)} {choose('++-*^&|')} {self.value(depth - 1)})"

    def condition(self):
        return f"(({self.value(1)}) & 3) {self.random.choice(['==', '<', '>', '!='])} 1"

    def block(self, length, depth, in_loop):
        scalars = len(self.scalars)
        for _ in range(length):
            kind = self.random.random()
            if kind < 0.2 and depth < 2:
                self.loop(depth)
            elif kind < 0.38 and depth < 3:
                self.branch(depth, in_loop)
            elif kind < 0.46:
                self.assign(f"out[id + {8 * self.random.randint(0, 4)}]", "+=", self.value())
            elif kind < 0.54:
                self.declaration()
            else:
                self.assignment()
        del self.scalars[scalars:]

    def declaration(self):
        name = self.fresh("x")
        value = self.value()
        before = self.log()
        self.scalars.append(name)
        self.emit(f"uint {name} = {value};", before, f"{name} = {value} % 2**32", self.log())

    def assignment(self):
        target = self.random.choice(3 * self.scalars + self.cells)
        if self.is_indexed and self.random.random() < 0.3:
            target = f"t[({self.value(0)}) & 3]"
        self.assign(target, self.random.choice(["=", "=", "+=", "^="]), self.value())

    def branch(self, depth, in_loop):
        condition = self.condition()
        self.emit(f"if ({condition}) {{", self.log(), f"if {condition}:")
        self.indent += 1
        self.block(self.random.randint(1, 2), depth + 1, in_loop)
        if in_loop and self.random.random() < 0.3:
            word = self.random.choice(["break", "continue"])
            self.emit(f"{word};", self.log(), word)
        elif self.random.random() < 0.4:
            self.close()
            self.emit("} else {", "else:")
            self.indent += 1
            self.block(self.random.randint(1, 2), depth + 1, in_loop)
        self.close()
        self.emit("}", self.log())

    def loop(self, depth):
        j = self.fresh("j")
        limit = self.random.choice(["2", "3", "n", "n", "(id & 3)", "(src[id] & 3) + 1"])
        before = self.log()
        self.readable.append(j)
        step = f"{j} >= 0 and {self.log()}, {j} := {j} + 1, {self.log()}, {j} < {limit}"
        header = f"for (uint {j} = 0; {j} < {limit}; {j}++) {{"
        self.emit(header, before, f"{j} = -1", f"while ({step})[-1]:")
        self.indent += 1
        self.block(self.random.randint(1, 4), depth + 1, in_loop=True)
        self.close()
        self.readable.pop()
        self.emit("}", self.log())


def arguments(seed, longs):
    if longs:
        numbers = np.random.default_rng(seed).integers(0, 1 << 64, 128, np.uint64)
        return numbers, np.zeros(64, np.uint64), 3
    numbers = np.random.default_rng(seed).integers(0, 1000, 128, np.uint32)
    return numbers, np.zeros(64, np.uint32), 3


def modelled(generator, seed, longs):
    """By work-item and line, the states that the source passes through; and the results."""
    states = defaultdict(list)
    model = "\n".join(generator.model)
    code = compile(model.replace("2**32", "2**64") if longs else model, "model", "exec")
    src, out, n = arguments(seed, longs)
    names = {"src": src.tolist(), "out": out.tolist(), "n": n, "Parts": SimpleNamespace}
    for item in range(ITEMS):
        names["log"] = lambda line, state, item=item: states[item, line].append(state)
        exec(code, names | {"id": item})
    return states, names["out"]


def compare(
    seed, options="", stage="binary", spills=False, masks=False, longs=False, target="gen9"
):
    """The counts of what was shown, and a line for each disagreement."""
    generator = Generator(seed, spills, masks)
    states, results = modelled(generator, seed, longs)
    source = generator.source().replace("uint", "ulong") if longs else generator.source()
    simd = 16 if spills else min(find_target(target).simd_widths)
    kernel = gbetui.compile(source, options, simd=simd, target=target)["k"]
    session = kernel.debug(ITEMS, ITEMS, *arguments(seed, longs), stage=stage)
    counts = Counter()
    wrong = {}
    while session.position is not None and counts["stops"] < _MAX_STOPS:
        counts["stops"] += 1
        variables = session.variables()
        whole = [each for each in variables if each.note != LOW_HALF]
        parts = {name: lanes.data.tolist() for each in whole for name, lanes in each.components()}
        counts["spilled"] += sum(each.note == "spilled to scratch" for each in variables)
        mask = session.thread.mask
        line = session.line
        for item in (lane for lane in range(ITEMS) if mask >> lane & 1):
            # An instruction that was moved out of a branch also runs where the source does not.
            if not (possible := states.get((item, line))):
                continue
            known = set().union(*possible)
            shown = {name: lanes[item] for name, lanes in parts.items() if name in known}
            counts["shown"] += len(shown)
            counts["in scope"] += len(known)
            if not any(all(s.get(n, x) == x for n, x in shown.items()) for s in possible):
                misses = ({n: x for n, x in shown.items() if s.get(n, x) != x} for s in possible)
                nearest = min(misses, key=len)
                text = f"position {session.position}, work-item {item} shows {nearest}"
                wrong.setdefault((line, *nearest), f"line {line}, {text}")
                counts["wrong"] += len(nearest)
        session.step(_SPILLING_STRIDE if spills else 1)
    session.resume()
    assert session.memories["out"].data.tolist() == results
    return counts, [*wrong.values()]


def main(first, count, target=None):
    totals = Counter()
    for seed in range(first, first + count):
        options = "-cl-opt-disable" if seed % 5 == 0 else ""
        stage = "select" if seed % 7 == 0 else "binary"
        kind = {"spills": seed % 20 == 1, "masks": seed >= _MASKING}
        kind |= {"target": target, "longs": seed % 2 == 0} if target else {}
        counts, wrong = compare(seed, options, stage, **kind)
        totals += counts
        for line in wrong:
            print(f"seed {seed}: {line}", flush=True)
    print(dict(totals))
    return bool(totals["wrong"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:3]), *sys.argv[3:]))
