"""The rule checker: what the hardware forbids, and a legal way to say the same thing."""

from backend.isa.rules.checker import check_code
from backend.isa.rules.registry import FAMILIES, RULES
from backend.isa.rules.rule import Rewrite, Rule
from backend.isa.rules.suggestions import suggest

__all__ = ["FAMILIES", "RULES", "Rewrite", "Rule", "check_code", "suggest"]
