"""Compares the debugger's variables with those that the same kernel logs as it runs.

A random kernel has one statement a line. Its twin stores every variable before and after each
statement. At each instruction, all that the debugger shows for a work-item must agree with one
state that the twin logged for that work-item and line.

    python -m tests.compiler.traced_kernels FIRST_SEED COUNT
"""

import random
import re
import sys
from collections import Counter, defaultdict

import numpy as np

import gbetui

ITEMS = 8
_LOG_SIZE = 20_000
_MAX_STEPS = 600
_SLOTS = 4  # of an array
_BALLAST = 70  # values that are live together, in a kernel that is to spill


class Generator:
    """In `lines`, `<7>` stands for one of the twin's logs, and EXTRA and START for its set-up."""

    def __init__(self, seed, spills):
        self.random = random.Random(seed)
        self.lines = []
        self.scalars = ["a", "b", "c", "d"]
        self.readable = ["id", "n"]
        self.cells = [*(f"t[{n}]" for n in range(_SLOTS)), "s.p", "s.q", "v.x", "v.y"]
        self.is_indexed = self.random.random() < 0.3  # which keeps t in memory
        self.count = 0
        self.logged = {}  # by the number of a log, its line and its variables
        self.emit("typedef struct { uint p, q; } Pair;")
        self.emit("kernel void k(global uint *in, global uint *out, uint n EXTRA) {")
        self.emit("uint id = get_global_id(0); START")
        self.emit("uint a = in[id], b = 1, c = id * 3, d = n, t[4] = {1, 2, id, 4};")
        self.emit("Pair s = {id, 7}; uint2 v = (uint2)(5, id);")
        ballast = [f"w{n}" for n in range(_BALLAST * spills)]
        for number, name in enumerate(ballast):
            self.emit(f"uint {name} = in[id + {number}] * {2 * number + 3};")
        self.readable += ballast[::9]
        self.statement("out[id + 40] = n;")
        self.block(self.random.randint(4, 7), depth=0, in_loop=False)
        for name in ballast:
            self.emit(f"out[id + 48] ^= {name} + in[id];")
        for number, name in enumerate(self.random.sample(self.scalars + self.cells, 4)):
            self.statement(f"out[id + {8 * number}] = {name};")
        self.emit("}")

    def emit(self, text):
        self.lines.append(text)

    def log(self):
        names = [*self.readable, *self.scalars, *self.cells]
        self.logged[len(self.logged) + 1] = len(self.lines) + 1, names
        return f"<{len(self.logged)}>"

    def statement(self, text):
        self.emit(f"{self.log()}; {text} {self.log()};")

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def value(self, depth=2):
        choose = self.random.choice
        kind = self.random.random()
        if kind < 0.15:
            return str(self.random.randint(0, 9))
        if kind < 0.5 or not depth:
            return choose(2 * self.scalars + self.readable[-3:] + [choose(self.cells), "id"])
        if kind < 0.62:
            return f"in[({self.value(depth - 1)}) & 31]"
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
                self.statement(f"out[id + {8 * self.random.randint(0, 4)}] += {self.value()};")
            elif kind < 0.54:
                name = self.fresh("x")
                text = f"{self.log()}; uint {name} = {self.value()};"
                self.scalars.append(name)
                self.emit(f"{text} {self.log()};")
            else:
                self.assignment()
        del self.scalars[scalars:]

    def assignment(self):
        target = self.random.choice(3 * self.scalars + self.cells)
        if self.is_indexed and self.random.random() < 0.3:
            target = f"t[({self.value(0)}) & 3]"
        self.statement(f"{target} {self.random.choice(['=', '=', '+=', '^='])} {self.value()};")

    def branch(self, depth, in_loop):
        self.emit(f"if ({self.log()}, {self.condition()}) {{")
        self.block(self.random.randint(1, 2), depth + 1, in_loop)
        if in_loop and self.random.random() < 0.3:
            self.emit(f"{self.log()}; {self.random.choice(['break', 'continue'])};")
        elif self.random.random() < 0.4:
            self.emit(f"{self.log()}; }} else {{")
            self.block(self.random.randint(1, 2), depth + 1, in_loop)
        self.emit(f"{self.log()}; }} {self.log()};")

    def loop(self, depth):
        name = self.fresh("j")
        limit = self.random.choice(["2", "3", "n", "n", "(id & 3)", "(in[id] & 3) + 1"])
        before = self.log()
        self.readable.append(name)
        test = f"{self.log()}, {name} < {limit}"
        self.emit(f"{before}; for (uint {name} = 0; {test}; {self.log()}, {name}++) {{")
        self.block(self.random.randint(1, 4), depth + 1, in_loop=True)
        last = self.log()
        self.readable.pop()
        self.emit(f"{last}; }} {self.log()};")

    def source(self):
        return re.sub(r"<\d+>[;,] ?| EXTRA| START", "", "\n".join(self.lines))

    def twin(self):
        def logging(found):
            names = self.logged[int(found[1])][1]
            return ", ".join(f"*log++ = {value}" for value in (found[1], *names))

        text = re.sub(r"<(\d+)>", logging, "\n".join(self.lines))
        text = text.replace(" EXTRA", ", global volatile uint *log")
        return text.replace("START", f"log += id * {_LOG_SIZE};")


def arguments(seed):
    numbers = np.random.default_rng(seed).integers(0, 1000, 128, np.uint32)
    return numbers, np.zeros(64, np.uint32), 3


def logged_states(generator, seed):
    """By work-item and line, the states that the source passes through."""
    log = np.zeros((ITEMS, _LOG_SIZE), np.uint32)
    twin = gbetui.compile(generator.twin(), "-cl-opt-disable", simd=8, without=["all"])["k"]
    assert not twin.run(ITEMS, ITEMS, *arguments(seed), log).findings
    states = defaultdict(list)
    for item, row in enumerate(log.tolist()):
        at = 0
        while row[at]:
            line, names = generator.logged[row[at]]
            states[item, line].append(dict(zip(names, row[at + 1 :], strict=False)))
            at += 1 + len(names)
    return states


def compare(seed, options="", stage="binary", spills=False):
    """The counts of what was shown, and a line for each disagreement."""
    generator = Generator(seed, spills)
    states = logged_states(generator, seed)
    kernel = gbetui.compile(generator.source(), options, simd=16 if spills else 8)["k"]
    session = kernel.debug(ITEMS, ITEMS, *arguments(seed), stage=stage)
    counts = Counter()
    wrong = {}
    while session.position is not None and session.executed < _MAX_STEPS:
        variables = session.variables()
        parts = {
            name: lanes.data.tolist() for each in variables for name, lanes in each.components()
        }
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
        session.step()
    return counts, [*wrong.values()]


def main(first, count):
    totals = Counter()
    for seed in range(first, first + count):
        options = "-cl-opt-disable" if seed % 5 == 0 else ""
        stage = "select" if seed % 7 == 0 else "binary"
        counts, wrong = compare(seed, options, stage, spills=seed % 20 == 1)
        totals += counts
        for line in wrong:
            print(f"seed {seed}: {line}", flush=True)
    print(dict(totals))
    return bool(totals["wrong"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
