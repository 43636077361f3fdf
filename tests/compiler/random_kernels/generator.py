"""Random, well-defined kernels. Each work-item keeps to its own slice of each buffer."""

from random import Random

import numpy as np

import gbetui
from tests.compiler.random_kernels.expressions import BITS, DIGITS, UINT, CType, Expressions

GLOBAL_SIZE, LOCAL_SIZE = 42, 21  # so that each group ends in a partly filled thread
SLICE_BYTES = 128
MAX_RESULTS = 160  # for each work-item

_OPENING = """\
#pragma OPENCL FP_CONTRACT OFF
{typedefs}
typedef struct {{ uchar tag; long wide; short pair[2]; }} Padded;
typedef struct __attribute__((packed, may_alias)) {{ char c; long l; short s; int i; }} Packed;
constant ushort table[8] = {{9, 40000, 3, 77, 0, 65535, 256, 1}};
kernel void random_kernel(global uchar *a, global uchar *b, global const uint *in,
    global ulong *out, global uint *shared, local uint *tile, uint n, Padded padded) {{
uint gid = get_global_id(0), lid = get_local_id(0), fuel = 5;
global uchar *p = a + gid * {slice}, *q = b + gid * {slice};
uint array[4] = {{gid, n, 7, 0}};
"""


def arguments(seed):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, 256, (2, GLOBAL_SIZE * SLICE_BYTES), np.uint8)
    inputs = random.integers(0, 1 << 32, 256, np.uint32) >> random.choice(
        np.uint32([0, 0, 27]), 256
    )
    out, shared = np.zeros((GLOBAL_SIZE, MAX_RESULTS), np.uint64), np.zeros(8, np.uint32)
    padded = random.bytes(24)
    return [a, b, inputs, out, shared, gbetui.Local(4 * LOCAL_SIZE), np.uint32(seed % 5), padded]


def generate(seed, doubles=True):
    return Generator(Random(seed), doubles).kernel()


class Generator(Expressions):
    sizes = (3, 6, 6, 10, 10, 16, 40, 120)  # scalars; the last two are high pressure

    def opening(self):
        typedefs = (f"typedef {t} __attribute__((may_alias)) any_{t};" for t in self.scalars)
        return _OPENING.format(typedefs=" ".join(typedefs), slice=SLICE_BYTES)

    def kernel(self):
        r = self.random
        self.lines = [self.opening()]
        self.labels = 0
        scalars = r.choice(self.sizes)
        while sum(type.width for type in self.variables.values()) < scalars:
            type = self.any_type() if scalars < 100 or r.random() < 0.5 else CType("uint", 16)
            name = f"v{len(self.variables)}"
            self.lines.append(f"{type} {name} = {self.initial(type)};")
            self.variables[name] = type
        for _ in range(r.randint(2, 5)):
            self.statement(r.randint(1, 3), exits=["goto finish"])
            if r.random() < 0.1 and not any("goto finish" in line for line in self.lines):
                self.exchange()
        self.lines.append("finish:;")
        self.results()
        return "\n".join([*self.lines, "}", ""])

    def initial(self, type):
        r = self.random
        index = r.choice(["gid", "gid", "gid", "n"])
        if type.width > 1:
            words = CType("uint", type.width)
            loaded = f"vload{type.width}(0, in + {index} + {r.randrange(100)})"
            return f"convert_{type}({loaded} >> ({words})({r.choice([0, 8, 20])}))"
        low, high = (f"in[{index} + {r.randrange(200)}]" for _ in range(2))
        return f"({type})" + (
            f"((ulong){high} << 32 | {low})" if type.bits == 64 else f"(int){low}"
        )

    def results(self):
        values = ["array[gid & 3]"]
        for name, type in self.variables.items():
            for digit in DIGITS[: type.width]:
                value = f"{name}.s{digit}" if type.width > 1 else name
                if type.is_float:  # a NaN's bits are not defined
                    bits = "as_uint" if type.bits == 32 else "as_ulong"
                    value = f"{value} != {value} ? 1 : {bits}({value})"
                values.append(value)
        self.lines += [f"out[gid * {MAX_RESULTS} + {n}] = {v};" for n, v in enumerate(values)]

    def exchange(self):
        name, type = self.random.choice(list(self.variables.items()))
        wait = "barrier(CLK_LOCAL_MEM_FENCE);"
        other = f"({type})(({type.scalar})tile[(lid + 5) % {LOCAL_SIZE}])"
        self.lines.append(f"tile[lid] = {self.of(UINT, 2)}; {wait} {name} = {other}; {wait}")

    def block(self, opening, depth, exits, closing="}"):
        self.lines.append(opening)
        for _ in range(self.random.randint(1, 3)):
            self.statement(depth - 1, exits)
        self.lines.append(closing)

    def statement(self, depth, exits):
        r = self.random
        if depth <= 0 or r.random() < 0.3:
            simple = [self.assignment] * 5 + [self.memory] * 3
            return self.lines.append(r.choice(simple)())
        if r.random() < 0.2:
            before = self.assignment() if r.random() < 0.4 else ""
            return self.lines.append(f"if ({self.condition()}) {{ {before} {r.choice(exits)}; }}")
        compound = [self.conditional] * 3 + [self.loop] * 3 + [self.switch, self.skip, self.tangle]
        return r.choice(compound)(depth, exits)

    def conditional(self, depth, exits):
        self.block(f"if ({self.condition()}) {{", depth, exits)
        if self.random.random() < 0.5:
            self.block("else {", depth, exits)

    def new_name(self, prefix):
        self.labels += 1
        return f"{prefix}{self.labels}"

    def loop(self, depth, exits):
        counter = self.new_name("i")
        bound = self.random.choice(["n", "n + 1", "3", "gid % 4", f"({self.of(UINT, 1)} & 3)"])
        self.counters.append(counter)
        opening = f"for (uint {counter} = 0; {counter} < {bound}; {counter}++) {{"
        self.block(opening, depth, [*exits, "break", "break", "continue"])
        self.counters.pop()

    def switch(self, depth, exits):
        self.lines.append(f"switch ({self.of(UINT, 1)} & 7) {{")
        cases = [f"case {number}" for number in self.random.sample(range(8), 2)]
        for case in self.random.sample([*cases, "default"], 3):
            self.block(f"{case}: {{", depth - 1, exits, self.random.choice(["}", "} break;"]))
        self.lines.append("}")

    def skip(self, depth, exits):
        label = self.new_name("past")
        self.block("{", depth, [*exits, *[f"goto {label}"] * 2], f"}} {label}:;")

    def tangle(self, depth, exits):
        """A loop with two entrances. `fuel` makes it end."""
        top, middle = self.new_name("top"), self.new_name("middle")
        self.lines.append(f"if ({self.condition()}) goto {middle};")
        self.block(f"{top}: {{", depth - 1, exits)
        again = f"}} if (fuel && (fuel--, {self.condition()})) goto {top};"
        self.block(f"{middle}: {{", depth - 1, exits, again)

    def assignment(self):
        r = self.random
        name, type = r.choice(list(self.variables.items()))
        if type.width > 1 and r.random() < 0.4:
            part = CType(type.scalar, r.choice([1, 2]))
            components = "".join(r.sample(DIGITS[: type.width], part.width))
            return f"{name}.s{components} = {self.of(part, 2)};"
        alike = [other for other, own in self.variables.items() if own == type and other != name]
        if alike and r.random() < 0.15:
            other = r.choice(alike)
            return f"{{ {type} swapped = {name}; {name} = {other}; {other} = swapped; }}"
        value = self.of(type, 3 if type.width < 4 else 1)
        return f"{name} {'+=' if type.is_float else r.choice(['=', '^=', '^='])} {value};"

    def memory(self):
        r = self.random
        name, type = r.choice(list(self.variables.items()))
        scalar = r.choice([each for each in BITS if each not in ("float", "double")])
        index = f"({self.of(UINT, 1)} & 7)"
        pointer = r.choice(["p", "q", f"({self.condition(0)} ? p : q)"])
        typed = f"((global any_{scalar} *){pointer})"
        field = f"((global Packed *)({pointer} + {index}))->{r.choice('clsi')}"
        member = r.choice(["padded.tag", "padded.wide", "padded.pair[1]", "padded.pair[gid & 1]"])
        uniform = f"((global const any_{scalar} *)in)[n + {r.randrange(9)}]"
        backwards = f"({typed} + 7)[-(int){index}]"
        arrays = [f"table[{index}]", f"array[{index} & 3]"]
        read = r.choice([f"{typed}[{index}]", backwards, field, member, uniform, *arrays])
        width = r.choice([2, 3, 4])
        return r.choice(
            [
                *[f"{name} = ({type})(({type.scalar}){read});"] * 5,
                *[f"{typed}[{index}] = {self.of(CType(scalar), 2)};"] * 2,
                f"{field} = {self.of(UINT, 1)};",
                f"array[{index} & 3] = {self.of(UINT, 2)};",
                f"vstore{width}(vload{width}(1, q + {index}), 2, {pointer});",
                f"if ({self.condition(0)}) {{ global uchar *swapped = p; p = q; q = swapped; }}",
                "{ global uchar *swapped = p; p = q; q = swapped; }",
                f"atomic_add(&shared[{index}], {self.of(UINT, 1)});",
                f"array[0] = atomic_xor((global any_uint *){pointer}, {self.of(UINT, 1)});",
            ]
        )
