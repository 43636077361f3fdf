"""Random kernels whose pointers wander among global, local and private memory.

PoCL has no generic pointers. For it, the local and the private area lie in global memory too.
"""

from random import Random

from tests.compiler.random_kernels.expressions import INTEGERS, UINT, CType
from tests.compiler.random_kernels.generator import LOCAL_SIZE, MAX_RESULTS, Generator

FEATURE = "__opencl_c_generic_address_space"
_WORDS = 8  # longs in each area
_SPARE = MAX_RESULTS - 2 * _WORDS  # no variable's result lies so far

_AREAS = f"""\
#ifdef {FEATURE}
#define ANY generic
#define IS_LOCAL(at) (to_local(at) != 0)
#define IS_PRIVATE(at) (to_private(at) != 0)
#define IS_GLOBAL(at) (to_global(at) != 0)
local ulong tiles[{LOCAL_SIZE}][{_WORDS}]; local ulong *near = tiles[lid]; ulong own[{_WORDS}];
#else
#define ANY global
#define IS_LOCAL(at) ((ulong)(at) - (ulong)near < {8 * _WORDS})
#define IS_PRIVATE(at) ((ulong)(at) - (ulong)own < {8 * _WORDS})
#define IS_GLOBAL(at) (!IS_LOCAL(at) && !IS_PRIVATE(at))
global ulong *near = out + gid * {MAX_RESULTS} + {_SPARE}, *own = near + {_WORDS};
#endif
for (int w = 0; w < {_WORDS}; w++) near[w] = in[gid + w] * 77777777777ul, own[w] = ~near[w] * 3;
ANY uchar *areas[3] = {{p, (ANY uchar *)near, (ANY uchar *)own}};
ANY uchar *g = areas[1], *h = areas[gid % 3];
"""


def generate_generic(seed, doubles=True):
    return GenericGenerator(Random(seed), doubles).kernel()


class GenericGenerator(Generator):
    sizes = (3, 6, 6, 10, 16, 40)

    def opening(self):
        declarations, array, _ = super().opening().rsplit("\n", 2)
        return f"{declarations}\n{_AREAS}{array}\n"

    def results(self):
        super().results()
        for n, word in enumerate(f"{area}[{w}]" for area in ("near", "own") for w in range(_WORDS)):
            self.lines.append(f"out[gid * {MAX_RESULTS} + {_SPARE + n}] = {word};")

    def pointer(self):
        named = ["(ANY uchar *)q", "(ANY uchar *)near", "(ANY uchar *)own"]
        either = " : ".join(self.random.sample(["g", *named], 2))
        choices = ["g", "h", f"areas[{self.of(UINT, 1)} % 3]", f"({self.condition(0)} ? {either})"]
        return self.random.choice([*choices * 3, *named, "(ANY uchar *)((ulong)h + 0 * n)"])

    def memory(self):
        r = self.random
        name, type = r.choice(list(self.variables.items()))
        scalar = r.choice([*INTEGERS])
        index = f"({self.of(UINT, 1)} & 7)"
        pointer = self.pointer()
        element = f"((ANY any_{scalar} *){pointer})[{index}]"
        field = f"((ANY Packed *)({pointer} + {index}))->{r.choice('clsi')}"
        direct = f"{r.choice(['near', 'own'])}[{index}]"
        test = f"IS_{r.choice(['LOCAL', 'PRIVATE', 'GLOBAL'])}({pointer} + {index})"
        read = r.choice([element, element, field, direct, test, f"({pointer} == {self.pointer()})"])
        width = r.choice([2, 3, 4, 16])
        return r.choice(
            [
                *[f"{name} = ({type})(({type.scalar}){read});"] * 5,
                *[f"{element} = {self.of(CType(scalar), 2)};"] * 3,
                f"{r.choice([field, direct])} = {self.of(UINT, 1)};",
                f"vstore{width}(vload{width}(1, {self.pointer()} + {index}), 2, {pointer});",
                f"{r.choice('gh')} = {pointer};",
                f"areas[{index} % 3] = {pointer};",
                super().memory(),
            ]
        )
