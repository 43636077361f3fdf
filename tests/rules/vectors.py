"""Reads vectors.txt, whose head explains its form."""

from pathlib import Path
from typing import NamedTuple

from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9, TARGETS, Target

_NO_FORM = " // no form"


class Vector(NamedTuple):
    rule: str
    target: Target
    text: str
    blamed: str | None  # the operand at fault
    broken: frozenset[str]
    has_form: bool

    @property
    def code(self):
        return parse(self.text, self.target)

    def __str__(self):
        return f"{self.rule} on {self.target.name}: {self.text}"


def parse(text, target=GEN9):
    return parse_assembly(text.replace(" | ", "\n"), "test.asm", target)


def _read():
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line.startswith("["):
            rule, _, target = line.strip("[]").partition(" on ")
        elif line and not line.startswith("#"):
            verdict, rest = line.split(maxsplit=1)
            text, _, others = rest.removesuffix(_NO_FORM).partition(" // also ")
            blamed = None if verdict in ("legal", "whole") else verdict
            broken = frozenset([] if verdict == "legal" else [rule, *others.split()])
            yield Vector(
                rule, TARGETS[target or "gen9"], text, blamed, broken, _NO_FORM not in rest
            )


VECTORS = list(_read())
ILLEGAL = [vector for vector in VECTORS if vector.broken]
