"""`dump` with --why, --passes, --pass and --graph."""

import pytest

from tests.inputs import MANY_PASSES, saved


@pytest.mark.parametrize(
    ("options", "text", "key"),
    [
        (["--why"], "declined  ", "lines"),
        (["--why", "--stage", "gbe"], "shape     uniform", "lines"),
        (["--passes"], "more passes changed nothing", "passes"),
        (["--pass", "narrow_integers"], "+  MOV.int32", "passes"),
        (["--graph"], "divergent branch", "blocks"),
    ],
)
def test_dump_prints_them_as_text_and_json(gbetui, tmp_path, options, text, key):
    saved(tmp_path, "k.cl", MANY_PASSES)
    command = ["dump", "k.cl", "--kernel", "k", *options]
    assert text in gbetui(*command).out
    assert gbetui(*command, "--json").json["kernels"][0][key]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("k.cl --pass nonsense", "met no pass 'nonsense'"),
        ("k.cl --why --stage llvm", "--why explains the stages"),
        ("k.cl --why --graph", "do not go together"),
        ("k.asm --passes", "not compiled here"),
    ],
)
def test_dump_refuses_what_it_cannot_explain(gbetui, tmp_path, arguments, cause):
    saved(tmp_path, "k.cl", MANY_PASSES)
    (tmp_path / "k.asm").write_text("mov (8) r2.0<1>:d 0:d\n")
    ended = gbetui("dump", *arguments.split())
    assert ended.status == 2 and cause in ended.err
