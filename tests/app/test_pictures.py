"""The region picture of each kind of operand."""

import pytest

from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.model.explorer import Explorer
from gbetui.model.sheet import Viewport
from gbetui.model.spans import text_of
from gbetui.views.inspectors.regions import regions_sheet


def picture(line):
    document = open_data("k.asm", line.encode(), Settings())
    sheet = regions_sheet(Explorer(document, document.unit(None)), Viewport(110, 30))
    return [text_of(spans).rstrip() for spans in sheet.page]


def dwords(lanes):
    return "".join(f"[{lane:<6}]" for lane in lanes)


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("mov (16) r2.0<1>:f r4.0<8;8,1>:f", "      r5   " + dwords(range(8, 16))),
        ("mov (8) r2.0<1>:d r4.1<0;1,0>:d", " src0 r4   · · · · [0-7   ]· "),
        ("mov (8) r2.0<1>:d r4.0<0;4,1>:d", " src0 r4   [0,4   ][1,5   ][2,6   ][3,7   ]· "),
        ("mov (8) r2.0<1>:d r4.0<1;2,0>:d", " src0 r4   [0-1   ][2-3   ][4-5   ][6-7   ]· "),
        ("mov (4) r2.1<2>:w r4.0<4;4,1>:w", " dst  r2   · · [0 ]· · [1 ]· · [2 ]· · [3 ]· "),
        ("mov (4) r2.0<1>:d r4.1<8;4,2>:ub", " src0 r4   · 0 · 1 · 2 · 3 · "),
        ("mov (8) r6.0<0>:ub r7.0<8;8,1>:ub", "!dst  r6   0…← lanes 0-7 · "),
        ("mov (16) r2.0<1>:w r4.15<0;1,0>:w", f" src0 r4   {'· ' * 23}· lanes 0-15 →[0…]"),
        ("mov (2) r2.0<1>:df r4.2<2;2,1>:df", f" src0 r4   {'· ' * 16}[{0:<14}][{1:<14}]"),
        ("mov (8) r2.0<1>:d 7:d", " src0 imm  7:d for every lane"),
        ("cmp (8) (lt)f0.0 null<1>:d r2.0<8;8,1>:d 0:d", " dst  null the result is discarded"),
        ("mov (8) acc0.0<1>:f r2.0<8;8,1>:f", " dst  acc0 " + dwords(range(8))),
        ("mov (8) r2.0<1>:d r[a0.1,32]<8;8,1>:d", " src0 [a0.1]+32 " + dwords(range(8))),
        ("send (8) r4 r2 0xC 0x02106E01", f" src0 r2   {dwords(range(8))} addresses"),
        ("sends (16) null r2 r6 0x8C 0x04025E01", f"      r7   {dwords(range(8, 16))} data"),
        ("send (8) null r2 0xC 0x04026E01", f"      r3   {dwords(range(8))} data"),
    ],
)
def test_each_lane_stands_on_its_bytes(line, row):
    assert any(shown.startswith(row) for shown in picture(line)), "\n".join(picture(line))


def test_only_the_lanes_at_fault_are_marked():
    document = open_data("k.asm", b"mov (8) r2.0<1>:d r127.4<4;4,1>:d", Settings())
    sheet = regions_sheet(Explorer(document, document.unit(None)), Viewport(110, 30))
    spans = [span for line in sheet.page for span in line if span.text.startswith("[")]
    assert "".join(span.text for span in spans if "error" in span.role) == dwords(range(4, 8))
