"""Faults of several instructions hold only on some targets."""

from backend.isa.errata import missing_workarounds
from backend.isa.targets import TARGETS
from tests.rules.vectors import parse

UNREAD_FLAG = """
cmp (8) (lt)f0.0 null<1>:d r2.0<8;8,1>:d 0:w
(W) send (8) null r127 0x27 0x02000010 {EOT}
"""
ELSE_AFTER_BREAK = """
top:
(f0.0) if (8) other done
(f1.0) break (8) leave end
leave:
else (8) done done
other:
nop
done:
endif (8) end
end:
while (8) top
"""


def targets_with_a_fault(text):
    return [
        name for name, target in TARGETS.items() if any(missing_workarounds(parse(text), target))
    ]


def test_an_unread_flag_matters_only_before_gen11():
    assert targets_with_a_fault(UNREAD_FLAG) == ["gen7.5", "gen8", "gen9", "gen9lp"]


def test_an_else_can_skip_its_endif_only_on_gen8_and_gen9():
    assert targets_with_a_fault(ELSE_AFTER_BREAK) == ["gen8", "gen9", "gen9lp"]
