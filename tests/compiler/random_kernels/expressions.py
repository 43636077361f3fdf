"""Random OpenCL C expressions whose value the specification fixes for all inputs."""

from typing import NamedTuple

INTEGERS = {"char": 8, "short": 16, "int": 32, "long": 64}
INTEGERS |= {f"u{name}": bits for name, bits in INTEGERS.items()}
FLOATS = {"float": 32, "double": 64}
BITS = INTEGERS | FLOATS
DIGITS = "0123456789abcdef"


class CType(NamedTuple):
    scalar: str
    width: int = 1

    def __str__(self):
        return self.scalar + (str(self.width) if self.width > 1 else "")

    @property
    def is_float(self):
        return self.scalar in FLOATS

    @property
    def bits(self):
        return BITS[self.scalar]

    @property
    def unsigned(self):
        return CType(f"u{self.scalar.removeprefix('u')}", self.width)


UINT = CType("uint")


class Expressions:
    def __init__(self, random, doubles=True):
        self.random = random
        self.scalars = [name for name in BITS if doubles or name != "double"]
        self.suffix = "" if doubles else "f"  # of a floating-point constant
        self.variables = {}  # name: CType
        self.counters = ["n", "gid", "lid"]  # uints that statements never assign

    def any_type(self):
        scalar = self.random.choice([*self.scalars, "int", "uint", "float"])
        return CType(scalar, self.random.choice([1] * 12 + [2, 2, 3, 4, 4, 8]))

    def literal(self, type):
        r = self.random
        if type.width > 1 and r.random() < 0.5:
            parts = (self.literal(CType(type.scalar)) for _ in range(type.width))
            return f"({type})({', '.join(parts)})"
        if type.is_float:
            number = r.choice([0.0, -0.0, 1.0, 0.5, r.uniform(-9, 9), r.uniform(-1e9, 1e9), 1e-39])
            return f"(({type})(({type.scalar}){number.hex()}{self.suffix}))"
        top = 1 << type.bits
        edges = [0, 1, top - 1, top // 2, top // 2 - 1, 1 << r.randrange(type.bits)]
        number = r.choice([*edges, r.randrange(top), r.randrange(40), r.randrange(40)])
        return f"(({type})(({type.scalar}){number:#x}UL))"

    def converted(self, text, old, new):
        if old == new:
            return text
        if old.is_float and not new.is_float:  # only a value in range has a defined result
            limit = f"({old})(({old.scalar}){2.0 ** (new.bits - 2)}{self.suffix})"
            text = f"fabs({text})" if new.scalar[0] == "u" else text
            text = f"({{ {old} t = {text}; fabs(t) < {limit} ? t : ({old})(0); }})"
        return f"(({new}){text})" if new.width == 1 else f"convert_{new}({text})"

    def leaf(self, type):
        r = self.random
        if not self.variables or r.random() < 0.15:
            return self.literal(type)
        if r.random() < 0.15:
            return f"(({type})(({type.scalar}){r.choice(self.counters)}))"
        alike = [name for name, own in self.variables.items() if own.scalar == type.scalar]
        name = r.choice(alike if alike and r.random() < 0.6 else list(self.variables))
        own = self.variables[name]
        if own.width == 1:
            return f"(({type}){self.converted(name, own, CType(type.scalar))})"
        if own.width != type.width or r.random() < 0.3:
            name += ".s" + "".join(r.choices(DIGITS[: own.width], k=type.width))
        return self.converted(name, CType(own.scalar, type.width), type)

    def condition(self, depth=2):
        r = self.random
        kind = r.random()
        if kind < 0.2 and depth:
            return (
                f"({self.condition(depth - 1)} {r.choice(['&&', '||', '^'])} {self.condition(0)})"
            )
        if kind < 0.5:
            return f"(({r.choice(self.counters)} >> {r.randrange(3)} & {r.randint(1, 3)}) != 0)"
        type = CType(self.any_type().scalar)
        return f"({r.choice(['', '!'])}{self.comparison(type, depth)})"

    def comparison(self, type, depth):
        operator = self.random.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"({self.of(type, depth)} {operator} {self.of(type, depth // 2)})"

    def of(self, type, depth):
        r = self.random
        if depth <= 0 or r.random() < 0.15:
            return self.leaf(type)
        x, y = self.of(type, depth - 1), self.of(type, depth - 2)
        kind = r.random()
        if kind < 0.08:
            other = CType(self.any_type().scalar, type.width)
            return self.converted(self.of(other, depth - 1), other, type)
        if kind < 0.16:
            test = self.comparison(type, depth - 2) if type.width > 1 else self.condition(depth - 2)
            return f"(({type})({test} ? {x} : {y}))"
        if type.is_float:
            forms = ["(@x + @y)", "(@x - @y)", "(@x * @y)", "(-@x)", "fabs(@x)", "fma(@x, @y, @z)"]
        else:
            forms = self.integer_forms(type)
        form = r.choice(forms).replace("@z", self.leaf(type)).replace("@T", str(type))
        return f"(({type}){form.replace('@y', y).replace('@x', x)})"

    def integer_forms(self, type):
        # Signed overflow is undefined, and a narrow scalar is promoted to int.
        wide = CType("ulong" if type.bits == 64 else "uint")
        to, back = (f"({wide})", "") if type.width == 1 else (f"as_{type.unsigned}", f"as_{type}")
        forms = [f"{back}({to}(@x) {op} {to}(@y))" for op in ("+", "-", "*", "+", "*", "<<")]
        forms += [f"(@x {op} @y)" for op in ("&", "|", "^", ">>")]
        divisor = "({ @T d = @y; d == (@T)(0) || d == (@T)(-1) ? (@T)(3) : d; })"
        forms += [f"(@x / {divisor})", f"(@x % {divisor})", "(~@x)", "clz(@x)", "popcount(@x)"]
        forms += [f"{name}(@x, @y)" for name in ("min", "max", "rotate", "mul_hi")]
        forms += ["add_sat(@x, @y)", "sub_sat(@x, @y)", "as_@T(abs(@x))"]
        sizes = ((name, type.bits * type.width // bits) for name, bits in INTEGERS.items())
        same_size = [CType(name, width) for name, width in sizes if width in (1, 2, 4, 8)]
        if type.width != 3:
            forms.append(f"as_@T({self.of(self.random.choice(same_size), 1)})")
        return forms
