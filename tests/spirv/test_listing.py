"""Our tables and our listing, against Khronos's grammar and assembler."""

import json
import re
import struct
from pathlib import Path

import pytest

from backend.frontend.spirv import grammar
from backend.frontend.spirv.binary import Id, decode
from backend.frontend.spirv.translation import SpirvFile
from tests.spirv.modules import kernel_text
from tests.spirv.producers import assembled, by_clang, by_ocloc
from tests.spirv.sources import LANGUAGE
from tests.tools import missing

HEADERS = Path("/usr/include/spirv/unified1")
_LETTERS = {
    "IdResultType": "T",
    "IdResult": "R",
    "LiteralString": "s",
    "LiteralInteger": "n",
    "LiteralExtInstInteger": "n",
    "LiteralSpecConstantOpInteger": "n",
    "PairIdRefIdRef": "i",
}
# These have operands that the decoder works out itself, or that nothing reads.
_LOOSER = re.compile(
    r"Op(Spec)?Constant$|OpSwitch|OpTypeFloat|OpLoopControlINTEL|OpAsmINTEL|OpFunctionPointerCall"
)


def khronos(name):
    path = HEADERS / f"{name}.grammar.json"
    return json.loads(path.read_text()) if path.exists() else missing(path, "spirv-headers")


def letters(operands):
    kinds = ((each["kind"], each.get("quantifier", "")) for each in operands)
    return tuple(_LETTERS.get(k, "i" if k.startswith("Id") else k) + times for k, times in kinds)


@pytest.mark.parametrize(
    ("ours", "name"),
    [(grammar.INSTRUCTIONS, "spirv.core"), (grammar.OPENCL_STD, "extinst.opencl.std.100")],
)
def test_instructions_have_khronoss_numbers_and_operands(ours, name):
    """Debian's grammar lacks a few of the newest."""
    theirs = {each["opname"]: each for each in khronos(name)["instructions"]}
    known = {number: entry for number, entry in ours.items() if entry.name in theirs}
    assert len(known) > 0.92 * len(ours)
    for number, (name, operands) in known.items():
        wanted = letters(theirs[name].get("operands", ()))
        assert theirs[name]["opcode"] == number, name
        if operands[-1:] == ("i*",):  # it may stand for operands that must be there
            operands = (*operands[:-1], *wanted[len(operands) - 1 :])
            assert set(wanted[len(ours[number].operands) - 1 :]) <= {"i", "i*", "i?"}, name
        assert operands == wanted or _LOOSER.match(name), name


def test_enumerants_have_khronoss_numbers_and_operands():
    kinds = {each["kind"]: each for each in khronos("spirv.core")["operand_kinds"]}
    count = 0
    for kind, table in (grammar.ENUMERATIONS | grammar.MASKS).items():
        theirs = {each["enumerant"]: each for each in kinds[kind]["enumerants"]}
        for number, (name, operands) in table.items():
            if name in theirs:
                value = int(str(theirs[name]["value"]), 0)
                assert value == (1 << number if kind in grammar.MASKS else number), name
                assert operands == letters(theirs[name].get("parameters", ())), name
                count += 1
    assert count > 280


def content(data):
    """The instructions, with the ids numbered as they first appear."""
    numbers = {}

    def renumbered(id):
        return id and numbers.setdefault(id, len(numbers) + 1)

    def described(i):
        operands = [renumbered(x) if isinstance(x, Id) else x for x in i.operands]
        return i.opcode, renumbered(i.result), renumbered(i.type), operands

    return [*map(described, decode(data, "k.spv").instructions)]


FLOATS = kernel_text(
    "%r = OpCopyObject %uint %a",
    declarations="%half = OpTypeFloat 16; %double = OpTypeFloat 64; %int = OpTypeInt 32 1; "
    + "".join(
        f"%x{n} = OpConstant %{text}; "
        for n, text in enumerate(
            [
                *("float 0.1", "float -0.0", "float 3.4028235e38", "float 0x1p-149"),
                *("float 0x1p+128", "float -0x1.8p+128", "float 0x1.000002p+128"),
                *("half 0x1.ffcp+15", "half 0x1.554p-2", "half 0x1.8p+16"),
                *("double 0.1", "double 0x1.8p+1024", "int -5", "ulong 18446744073709551615"),
            ]
        )
    ),
)


@pytest.mark.parametrize(
    ("produce", "source"), [(by_clang, LANGUAGE), (by_ocloc, LANGUAGE), (assembled, FLOATS)]
)
def test_the_listing_assembles_to_the_same_module(produce, source):
    data = produce(source)
    assert content(assembled(SpirvFile(data, "k.spv").listing)) == content(data)


def test_both_byte_orders_read_alike():
    data = by_clang(LANGUAGE)
    count = len(data) // 4
    swapped = struct.pack(f">{count}I", *struct.unpack(f"<{count}I", data))
    assert SpirvFile(swapped, "k.spv").listing == SpirvFile(data, "k.spv").listing


def test_a_string_keeps_to_its_line():
    text = kernel_text("", modes='%s = OpString "a\nb\x1b\\"c"')
    assert '= OpString "a\\nb\\x1b\\"c"\n' in SpirvFile(assembled(text), "k.spv").listing
