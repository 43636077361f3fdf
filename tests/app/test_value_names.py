"""Registers carry the names of the source's variables."""

import re

from tests.app.driving import drives_app, opened
from tests.inputs import saved

ACCUMULATORS = """kernel void k(global const float *a, global float *c, int n) {
    int g = get_global_id(0);
    float acc[SIDE][SIDE] = {0};
    for (int k = 0; k < n; k++) {
        float x = a[g + k];
        #pragma unroll
        for (int i = 0; i < SIDE * SIDE; i++) acc[i / SIDE][i % SIDE] += x * (i + 2);
    }
    #pragma unroll
    for (int i = 0; i < SIDE * SIDE; i++) c[i * 64 + g] = acc[i / SIDE][i % SIDE];
}"""


@drives_app
async def test_the_picture_and_the_map_name_the_variables(tmp_path):
    path = saved(tmp_path, "k.cl", ACCUMULATORS.replace("SIDE", "4"))
    async with opened(path, (120, 40)) as user:
        await user.press("5")
        await user.find("mad (16)")
        assert re.search(r"dst .* acc\[\d\]\[\d\]", user.inspector)
        assert re.search(r"src\d .* x, packed", user.inspector)
        await user.do("inspect('REGISTERS')")
        assert user.words("Registers held by acc: 32, ") and not user.words("Spilled")
        assert re.search(r"%\w+ \(line \d+\)", user.inspector)


@drives_app
async def test_the_spilled_variables_are_named(tmp_path):
    path = saved(tmp_path, "k.cl", ACCUMULATORS.replace("SIDE", "12"))
    async with opened(path, (120, 40)) as user:
        await user.press("5")
        await user.find("mad (8)")
        await user.do("inspect('REGISTERS')")
        assert user.words("Spilled to scratch acc[")
        await user.find("read scratch")
        await user.press("w")
        assert re.search(r"acc\[\d+\]\[\d+\] \(%\w+\) lives in scratch", user.inspector)
