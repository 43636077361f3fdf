"""What must hold for anything that the parser or the decoder can produce."""

import contextlib
import random

import pytest

from backend.base.errors import Error
from backend.encode.decoder import decode
from backend.encode.encoder import encode, encode_each
from backend.isa.rules import RULES, check_code, suggestions
from backend.isa.rules.rule import EVERY_TARGET
from backend.isa.targets import GEN9
from tests.rules.generator import Plausible, Wild
from tests.rules.vectors import VECTORS, parse

each_target = pytest.mark.parametrize("target", EVERY_TARGET, ids=lambda target: target.name)


def parsed(generator, count):
    code = []
    while len(code) < count:
        with contextlib.suppress(Error):
            code += parse(generator.instruction())
    return code


def mutated(seed, count):
    """The vectors' instructions, each decoded with a few of its bits flipped."""
    chance = random.Random(seed)
    pieces = encode_each([item for vector in VECTORS for item in parse(vector.text)], GEN9)
    words = [int.from_bytes(piece, "little") for piece in pieces if isinstance(piece, bytes)]
    programs = []
    while len(programs) < count:
        word = chance.choice(words)
        for _ in range(chance.choice((1, 2, 4, 30))):
            word ^= 1 << chance.randrange(128)
        with contextlib.suppress(Error):
            programs.append(decode(word.to_bytes(16, "little"), target=GEN9))
    return programs


def count_sound_suggestions(programs, target):
    count = 0
    for code in programs:
        findings = check_code(code, target)
        for finding in findings:
            assert target in RULES[finding.rule].targets
            assert "None" not in finding.message
        for text in {finding.suggestion for finding in findings} - {None}:
            assert check_code(parse(text), target) == [], text
            assert encode(parse(text), GEN9).data
            count += 1
    return count


@each_target
@pytest.mark.parametrize(("generator", "at_least"), [(Plausible, 60), (Wild, 30)])
def test_suggestions_for_random_text_are_legal_and_encode(generator, at_least, target):
    programs = [[instruction] for instruction in parsed(generator(target.name), 100)]
    assert count_sound_suggestions(programs, target) >= at_least


@each_target
def test_suggestions_for_random_bytes_are_legal_and_encode(target):
    assert count_sound_suggestions(mutated(target.name, 250), target) >= 60


@each_target
def test_long_code_gets_the_findings_of_its_instructions_one_by_one(target, monkeypatch):
    """Long code skips each instruction that is shaped like a legal one before it."""
    monkeypatch.setattr(suggestions, "TOTAL_EFFORT", -1)
    code = [item for program in mutated(1, 1500) for item in program] + parsed(Wild(1), 500)
    alone = [(f.rule, f.message) for item in code for f in check_code([item], target)]
    assert [(f.rule, f.message) for f in check_code(code, target)] == alone
