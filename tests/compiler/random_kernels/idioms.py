"""Random kernels made of what the optional passes and patterns look for, and of near misses."""

from random import Random

from tests.compiler.random_kernels.expressions import INTEGERS, UINT, CType
from tests.compiler.random_kernels.generator import Generator

FLOAT = CType("float")


def generate_idioms(seed, doubles=True):
    return IdiomGenerator(Random(seed), doubles).kernel()


class IdiomGenerator(Generator):
    sizes = (4, 4, 6, 6, 10, 30)

    def any_type(self):
        widest = "double" if "double" in self.scalars else "float"
        return CType(self.random.choice([*INTEGERS, widest, *["int", "uint", "float"] * 4]))

    def variable(self):
        return self.random.choice(list(self.variables.items()))

    def small(self):
        """At most 7, and often a loop's counter."""
        counters = [*self.counters[3:] * 3, "n", "0", "(gid & 7)", f"({self.leaf(UINT)} & 7)"]
        return self.random.choice(counters)

    def take(self, value):
        name, type = self.variable()
        if type.is_float:
            return f"{name} += (float)({value});"
        wide = "ulong" if type.bits == 64 else "uint"
        return f"{name} = ({type})(({wide}){name} * 3 + ({value}));"

    def memory(self):
        kinds = [self.neighbours] * 4 + [self.uniform_run, self.strided, self.strided, self.alias]
        return self.random.choice([*kinds, super().memory])()

    def neighbours(self):
        r = self.random
        scalar = r.choice(["uint", "uint", "uint", "uchar", "short"])
        base, start = f"{self.small()} * {r.choice([1, 2])}", r.randrange(8)
        offsets = [start + n for n in range(r.randint(2, 6))] * r.choice([1, 1, 2])
        if r.random() < 0.5:
            r.shuffle(offsets)
        chance_of_store, steps = r.choice([0, 0.2, 0.5, 1]), []
        for offset in offsets:
            pointer = "q" if r.random() < 0.1 else "p"
            own = r.choice(["uchar", "uint"]) if r.random() < 0.1 else scalar
            place = f"((global any_{own} *){pointer})[at + {offset}]"
            is_store = r.random() < chance_of_store
            steps.append(f"{place} = {self.of(UINT, 1)};" if is_store else self.take(place))
        return f"{{ uint at = {base}; {' '.join(steps)} }}"

    def uniform_run(self):
        base, count = f"{self.small()} * 3", self.random.choice([3, 4, 5, 8, 9, 16, 19])
        offsets = self.random.sample(range(count), count)
        return " ".join(self.take(f"(in + {base})[{offset}]") for offset in offsets)

    def strided(self):
        a, b, c = self.small(), self.small(), self.small()
        indexes = [f"{a} * n + {b}", f"({a} + gid) * 3 + {b}", f"200 - {a} * {b} - 2 * {c}"]
        return self.take(f"in[{self.random.choice([*indexes, f'({a} << 3) + gid + ({b} << 3)'])}]")

    def alias(self):
        return f"if ({self.condition(0)}) q = p;"

    def condition(self, depth=2):
        r = self.random
        if r.random() < 0.3:
            x, y = self.leaf(UINT), self.leaf(UINT)
            return f"(({x} {r.choice('&|^+-')} {y}) {r.choice(['==', '!='])} 0)"
        if r.random() < 0.4 and depth:
            operator = r.choice(["&&", "||", "&", "|"])
            return f"({self.condition(depth - 1)} {operator} {self.condition(depth - 1)})"
        return super().condition(min(depth, 1))

    def assignment(self):
        r = self.random
        (name, type), kind = self.variable(), r.random()
        if kind < 0.15:
            return self.take(f"{r.choice('+-')}{self.condition(1)}")
        if kind < 0.3:
            low, high = r.choice([(0, 255), (-128, 127), (0, 65535), (-32768, 32767), (1, 255)])
            narrow = r.choice(["uchar", "char", "ushort", "short"])
            return self.take(f"({narrow})clamp({self.leaf(CType('int'))}, {low}, {high})")
        if kind < 0.8 and type.scalar == "double":
            return f"{name} = {r.choice(['', 'sqrt'])}({self.leaf(type)} / {self.leaf(type)});"
        if kind < 0.5 and type.is_float:
            # Adding zero hides the sign of a zero, which clamp leaves open.
            value = f"{self.leaf(FLOAT)} {r.choice('+-*')} {self.leaf(FLOAT)}"
            finite = f"({{ float t = {value}; t == t ? t : 0; }})"
            return f"{name} = clamp({finite}, 0.0f, 1.0f) + 0.0f;"
        return f"{name} {'+=' if type.is_float else '^='} {self.of(type, 2)};"

    def integer_forms(self, type):
        if type.width > 1:
            return super().integer_forms(type)
        r, top = self.random, 1 << type.bits - 1
        divisor = r.choice([2, 3, 7, 10, 16, 100, 127, r.randrange(2, top), top - 1])
        divisor *= r.choice([1, 1, -1])
        forms = [f"(@x {operator} (@T){divisor}L)" for operator in "/%"]
        forms += [f"(@x >> {r.choice([8, 16, 24])})", f"(@x & {r.choice([255, 65535])})"]
        forms.append(f"(@x >> {r.choice([4, 8, 16, 24])} & {r.choice([255, 65535])})")
        return [*forms * 3, *super().integer_forms(type)]
