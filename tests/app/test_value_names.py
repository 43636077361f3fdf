"""Registers carry the names of the source's variables."""

import re

from gbetui.cli.explaining import dump_explanation
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.model.explorer import Explorer
from gbetui.model.sheet import Viewport
from gbetui.model.spans import text_of
from gbetui.model.value_names import source_names
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.register_map import register_sheet
from gbetui.views.inspectors.why import why_sheet
from tests.app.driving import drives_app, opened
from tests.inputs import ROOT, saved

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
        assert user.words("Registers: 32 for acc, ") and not user.words("Spilled")
        assert re.search(r"constant \d+\.0", user.inspector)


def explored(source, **settings):
    document = open_data("k.cl", source.encode(), Settings(**settings))
    explorer = Explorer(document, document.unit(None))
    explorer.names.in_source = source_names(explorer.unit.build)
    return explorer


def shown(explorer, sheet, is_wanted):
    instructions = enumerate(explorer.unit.instructions)
    for position in (n for n, each in instructions if is_wanted(each)):
        explorer.go_to_instruction(position)
        yield "\n".join(map(text_of, sheet(explorer, Viewport(118, 40)).page))


def test_the_spilled_variables_are_named():
    explorer = explored(ACCUMULATORS.replace("SIDE", "8"), simd=16)
    assert "Spilled to scratch: acc[" in next(shown(explorer, register_sheet, bool))
    reasons = shown(explorer, why_sheet, lambda each: each.origin.rule == "fill")
    assert any(re.search(r"acc\[\d\]\[\d\] \(%\w+\) lives in scratch", each) for each in reasons)


def test_an_operand_is_named_after_the_part_of_a_vector_that_it_reads():
    explorer = explored("""kernel void k(global float4 *a, global float *c) {
        float4 v = a[get_global_id(0)];
        a[get_global_id(0) + 99] = v;
        c[get_global_id(0)] = v.w * v.y;
    }""")
    *_, product = shown(explorer, regions_sheet, lambda each: each.opcode.mnemonic == "mul")
    read = re.findall(r"src\d .*\] (v\.\w+)", product)
    assert sorted(read) == ["v.w", "v.y"]


def test_constants_and_the_last_message_are_named():
    explorer = explored(ACCUMULATORS.replace("SIDE", "11"), simd=16)
    assert any(re.fullmatch(r"constant \d+\.0", each) for each in explorer.names.spilled())
    assert not any(each.startswith("%t") for each in explorer.names.spilled())
    (last,) = shown(explorer, register_sheet, lambda each: each.ends_thread)
    assert "1 for ending the thread" in last
    first = next(shown(explorer, register_sheet, lambda each: each.opcode.mnemonic == "shl"))
    assert re.search(r"for line \d+'s temporaries", first)
    assert re.search(r"%\w+ \(line \d+\)", first)


def test_a_dump_names_what_is_spilled(tmp_path, capsys):
    path = saved(tmp_path, "k.cl", ACCUMULATORS.replace("SIDE", "8"))
    dump_explanation(str(path), None, Settings(simd=16), "why", "regs", False)
    assert re.search(r"acc\[\d\]\[\d\] \(%\w+\) lives in scratch", capsys.readouterr().out)


@drives_app
async def test_a_strided_operand_is_named_by_its_own_component():
    async with opened(ROOT / "sample_kernels/brighten.cl", (120, 40)) as user:
        await user.press("5")
        await user.find("(sat)r8.1")
        assert re.search(r"pixel\.y\b", user.inspector)
