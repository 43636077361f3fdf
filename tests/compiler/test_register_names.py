"""The source's names for virtual registers."""

from backend.isa.targets import DEFAULT_TARGET
from backend.pipeline import CompileOptions, compile_source
from backend.variables.names import joined_names, register_parts

SOURCE = """typedef struct { float mass; int count; } Body;
kernel void k(global float4 *in, global float *out, int n) {
    int id = get_global_id(0);
    float acc[4][2] = {0};
    Body body = {0, 0};
    for (int j = 0; j < n; j++) {
        float4 v = in[id * n + j];
        for (int r = 0; r < 4; r++)
            for (int c = 0; c < 2; c++)
                acc[r][c] += v.x * v.y * (r + 2) + v.z * v.w * (c + 3);
        body.mass += length(v);
    }
    for (int r = 0; r < 4; r++)
        out[id * 4 + r] = acc[r][0] * acc[r][1] + body.mass;
}"""


def test_elements_components_and_members_are_named_as_in_the_source():
    build = compile_source(SOURCE, "k.cl", CompileOptions(DEFAULT_TARGET)).kernels["k"]
    names = {name: joined_names(each.values()) for name, each in register_parts(build).items()}
    allocated = {names.get(placement.name) for placement in build.placements}
    elements = {f"acc[{r}][{c}]" for r in range(4) for c in range(2)}
    assert elements | {"j", "v.xyzw", "body.mass"} <= allocated
