"""Passes, their diffs, one instruction's history, and the graph."""

import pytest

from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.model.graph import drawing, nodes_of
from gbetui.model.passes import ADDED, REMOVED, Lineage, passes_of
from gbetui.model.spans import text_of
from tests.inputs import MANY_PASSES


@pytest.fixture(scope="module")
def document():
    return open_data("k.cl", MANY_PASSES.encode(), Settings())


@pytest.fixture(scope="module")
def steps(document):
    return passes_of(document, document.unit("k")).results


def test_the_passes_run_from_clang_to_the_compacted_code(steps):
    busy = [step.name for step in steps if step.has_effect]
    landmarks = ["clang", "SROA", "inline_calls", "translate", "assign_surfaces", "compact"]
    assert [name for name in dict.fromkeys(busy) if name in landmarks] == landmarks
    assert len(steps) > 2 * len(busy)
    assert not any("12345" in line.text for step in steps for line in step.lines)


def test_each_diff_turns_the_text_before_into_the_text_after(steps):
    for step in (step for step in steps if not step.starts_language):
        for left_out, side in ((ADDED, step.before), (REMOVED, step)):
            texts = [line.text for sign, line in step.changes if sign != left_out]
            assert texts == [line.text for line in side.lines]


def test_the_history_of_a_mad(document, steps):
    unit = document.unit("k")
    (mad,) = (each for each in unit.instructions if each.opcode.mnemonic == "mad")
    lineage = Lineage([mad.origin], unit.build.llvm)
    history = {
        step.name: " ".join(change.line.text for change in changes)
        for step in reversed(steps)
        if (changes := lineage.changes_in(step))
    }
    assert "fmuladd" in history["clang"] and "MUL.float" in history["translate"]
    assert "%" in history["select_instructions"] and "mad (16) r" in history["allocate_registers"]
    assert not any("store" in text.lower() or "send" in text for text in history.values())


def test_the_graph_marks_what_diverges_and_where_it_joins(document):
    nodes = nodes_of(document.unit("k").build.selection.function)
    branching = [node for node in nodes if len(node.successors) == 2]
    assert [node.is_divergent for node in branching] == [False, True, True]
    assert nodes[-1].waiting_from == [node.block for node in branching[1:]]
    text = "\n".join(map(text_of, drawing(nodes)))
    assert [text.count(mark) for mark in "◇◆●↻"] == [1, 2, 1, 1]
