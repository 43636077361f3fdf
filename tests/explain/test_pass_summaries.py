"""Each pass that changes a kernel says what it does."""

from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.model.pass_summaries import summary_of
from gbetui.model.passes import passes_of

LOOP = b"""kernel void k(global float *f, int n) {
    for (int k = 0; k < n; k++) f[get_global_id(0) + k / n] += k % n ? f[k] : 1;
}"""


def test_every_pass_with_an_effect_has_its_own_sentence():
    document = open_data("k.cl", LOOP, Settings())
    names = {
        each.name for each in passes_of(document, document.unit(None)).results if each.has_effect
    }
    assert {"clang", "SROA", "translate", "allocate_registers"} <= names
    assert [name for name in names if "one of LLVM's" in summary_of(name)] == []


def test_an_unknown_pass_is_not_guessed_at():
    assert summary_of("Novel") == "Novel is one of LLVM's passes."
