"""Which branch instructions a shape gets, and that any graph at all runs right."""

from random import Random

import numpy as np
import pytest

from tests.compiler.helpers import assert_computes, checked_kernel, mnemonics

BRANCHES = {"if", "else", "endif", "while", "break", "goto", "join", "jmpi"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if (a[i]) b[i] = 1;", "if endif"),
        ("if (a[i]) b[i] = 1; else atomic_inc(a);", "if else endif"),
        ("if (a[i]) { b[i] = 1; if (b[i + 1]) a[i] = 2; }", "if if endif endif"),
        ("if (n) b[i] = 1;", "jmpi"),
        ("do b[i] += n; while (--n);", "jmpi"),
        ("do b[i]++; while (a[i++]);", "while"),
        ("do { if (a[i] == 7) break; b[i] = 1; } while (a[++i]);", "break while"),
        (
            "if (a[i]) goto middle; do { b[i]++; middle: a[i]++; } while (a[++i]);",
            "goto join",
        ),
    ],
)
def test_a_shape_gets_its_branch_instructions(body, expected):
    source = f"""kernel void k(global volatile int *a, global volatile int *b, int n) {{
        int i = get_global_id(0); {body}
    }}"""
    found = [name for name in mnemonics(checked_kernel(source)) if name in BRANCHES]
    assert (sorted(set(found)) if "goto" in body else found) == expected.split()


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_against_a_walk_of_it(seed):
    """Each block branches on a value that differs by lane, or on one that all lanes share."""
    random = Random(seed)
    count = random.randint(3, 9)
    blocks = []
    for n in range(count):
        near, anywhere = min(n + random.choice([1, 1, 2]), count), random.randint(0, count)
        blocks.append(
            (random.choice(["x", "x", "shared", "n"]), random.randrange(3), anywhere, near)
        )
    text = "".join(
        f"B{n}: x = x * 5 + shared + {n}; shared = shared * 3 + {n} >> 1;"
        + (f"if (++steps > 20) goto B{count};" if anywhere <= n else "")
        + f"if ({name} >> {bit} & 1) goto B{anywhere}; goto B{near};\n"
        for n, (name, bit, anywhere, near) in enumerate(blocks)
    )
    source = f"""kernel void k(global uint *out, uint n) {{
        uint x = get_global_id(0), shared = n, steps = 0;
        {text} B{count}: out[get_global_id(0)] = x ^ shared << 8;
    }}"""

    def walk(x):
        values, steps, at = {"x": x, "shared": seed, "n": seed}, 0, 0
        while at < count:
            name, bit, anywhere, near = blocks[at]
            values["x"] = (values["x"] * 5 + values["shared"] + at) % 2**32
            values["shared"] = (values["shared"] * 3 + at) % 2**32 >> 1
            steps += anywhere <= at
            at = count if steps > 20 else anywhere if values[name] >> bit & 1 else near
        return (values["x"] ^ values["shared"] << 8) % 2**32

    wanted = np.uint32([walk(x) for x in range(42)])
    options = "-cl-opt-disable" * (seed % 2)
    assert_computes(source, (42, 21), [np.zeros_like(wanted), seed], [wanted, None], options)
