"""What must hold for anything that the parser or the decoder can produce."""

import contextlib
import random

import pytest

from backend.base.errors import Error
from backend.encode.decoder import decode
from backend.encode.encoder import encode, encode_each
from backend.isa.instruction import Label
from backend.isa.rules import RULES, check_code, suggestions
from backend.isa.targets import GEN9, TARGETS
from tests.rules.generator import Plausible, Wild
from tests.rules.vectors import VECTORS, parse

each_target = pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)


def parsed(generator, count):
    code = []
    while len(code) < count:
        with contextlib.suppress(Error):
            code += parse(generator.instruction(), generator.target)
    return code


def mutated(seed, count, target):
    """The vectors' instructions, each decoded with a few of its bits flipped."""
    chance = random.Random(seed)
    code = [
        item
        for vector in VECTORS
        if vector.target.encoding in (target.encoding, GEN9.encoding)
        for item in vector.code
    ]
    pieces = encode_each(code, target)
    words = [int.from_bytes(piece, "little") for piece in pieces if isinstance(piece, bytes)]
    programs = []
    while len(programs) < count:
        word = chance.choice(words)
        for _ in range(chance.choice((1, 2, 4, 30))):
            word ^= 1 << chance.randrange(128)
        with contextlib.suppress(Error):
            programs.append(decode(word.to_bytes(16, "little"), target=target))
    return programs


def count_sound_suggestions(programs, target):
    count = 0
    for code in programs:
        findings = check_code(code, target)
        labels = [f"{item.name}:" for item in code if isinstance(item, Label)]
        for finding in findings:
            assert target in RULES[finding.rule].targets
            assert "None" not in finding.message
        for text in {finding.suggestion for finding in findings} - {None}:
            form = parse("\n".join([text, *labels]), target)
            assert check_code(form, target) == [], text
            assert encode(form, target).data
            count += 1
    return count


@each_target
@pytest.mark.parametrize(("generator", "at_least"), [(Plausible, 45), (Wild, 15)])
def test_suggestions_for_random_text_are_legal_and_encode(generator, at_least, target):
    programs = [[instruction] for instruction in parsed(generator(target.name, target), 100)]
    assert count_sound_suggestions(programs, target) >= at_least


@each_target
def test_suggestions_for_random_bytes_are_legal_and_encode(target):
    assert count_sound_suggestions(mutated(target.name, 250, target), target) >= 60


@each_target
def test_long_code_gets_the_findings_of_its_instructions_one_by_one(target, monkeypatch):
    """Long code skips each instruction that is shaped like a legal one before it."""
    monkeypatch.setattr(suggestions, "TOTAL_EFFORT", -1)
    code = [item for program in mutated(1, 600, target) for item in program]
    code += parsed(Wild(1, target), 200)
    alone = [(f.rule, f.message) for item in code for f in check_code([item], target)]
    assert [
        (f.rule, f.message) for f in check_code(code, target) if f.other_instruction is None
    ] == alone
