"""What is invalid, not supported or too large gets an error at its line."""

import os
import random
import struct

import pytest

from backend.base.errors import Error, InternalError, UnsupportedError
from backend.frontend.options import BuildOptions
from backend.frontend.spirv import grammar
from backend.frontend.spirv.translation import SpirvFile
from tests.spirv import sources
from tests.spirv.modules import kernel_text, line_of, opened
from tests.spirv.producers import assembled, by_clang, by_ocloc

COPY = "%r = OpCopyObject %uint %a"
PLAIN = kernel_text(COPY)
SHADER = """\
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
"""


def only_error(text):
    document = opened(assembled(text))
    (error,) = document.errors
    assert not isinstance(error, InternalError)
    return error, line_of(document, error)


def declaring(declarations, body=COPY):
    return kernel_text(body, declarations=declarations)


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        (SHADER, "this is a shader for Vulkan", "OpCapability Shader"),
        (PLAIN.replace("Physical64", "Physical32"), "compile for spir64", "OpMemoryModel"),
        ("OpCapability VectorComputeINTEL\n" + PLAIN, "ESIMD", "OpCapability Vector"),
        (declaring("%q = OpTypeQueue", f"%x = OpGetDefaultQueue %q; {COPY}"), "enqueue", "Queue"),
        (declaring("%t = OpTypeInt 128 0", f"%x = OpUConvert %t %a; {COPY}"), "128 bits", "Int"),
        (kernel_text(COPY, modes="OpExecutionMode %k RoundingModeRTZ 32"), "mode Round", "RTZ"),
        (PLAIN.replace("GlobalInvocationId", "Position"), "variable Position", "OpLoad"),
        (kernel_text("%r = OpAtomicLoad %uchar %pa %n1 %n0", "uchar"), "8 bits", "OpAtomicLoad"),
        (kernel_text("%r = OpGroupIAdd %uint %a Reduce %a"), "execution scope", "OpGroupIAdd"),
        (
            kernel_text(
                "%r = OpFAdd %float %a %b", "float", "", "OpDecorate %r FPRoundingMode RTZ"
            ),
            "only conversions can have a rounding mode",
            "OpFAdd",
        ),
    ],
    ids=lambda each: each[:20],
)
def test_what_is_not_supported_is_named(text, message, line):
    error, shown = only_error(text)
    assert isinstance(error, UnsupportedError)
    assert message in error.message and line in shown


DIAMOND = "%t = OpIEqual %bool %a %b; OpBranchConditional %t %x %y; %x = OpLabel; "


@pytest.mark.parametrize(
    ("body", "message", "line"),
    [
        ("%r = OpIAdd %uint %a %id", "is i64, but i32 is needed", "OpIAdd"),
        ("%r = OpIAdd %uint %a %nowhere", "is not defined", "OpIAdd"),
        ("%r = OpIAdd %uint %a %r", "every path", "OpIAdd"),
        ("%r = OpIAdd %uint %a %uint", "%uint cannot be used as a value", "OpIAdd"),
        ("%r = OpIEqual %uint %a %a", "gives i1 here, not i32", "OpIEqual"),
        ("%r = OpExtInst %uint %std sin %a", "cannot give i32", "sin"),
        (DIAMOND + COPY + "; OpBranch %y; %y = OpLabel", "every path", "OpStore"),
        (DIAMOND + "OpBranch %y; %y = OpLabel; %r = OpPhi %uint %a %x", "no value for", "OpPhi"),
        (DIAMOND + "%y = OpLabel; " + COPY, "does not end with a branch", "OpLabel"),
        ("OpBranch %entry; %y = OpLabel; " + COPY, "not a label that a branch can", "OpBranch"),
        ("%r = OpLoad %uint %pa Aligned 3", "power of two", "Aligned 3"),
        ("%r = OpFunctionCall %uint %k %pa", "has 4 parameters, and is given 1", "Call"),
    ],
)
def test_what_is_invalid_is_explained(body, message, line):
    error, shown = only_error(kernel_text(body))
    assert error.message.startswith("invalid SPIR-V")
    assert message in error.message and line in shown


def chain(first, row, count):
    return "; ".join([first, *(row.format(n=n + 1, last=n) for n in range(count))])


@pytest.mark.parametrize(
    ("declarations", "limit"),
    [
        (chain("%t0 = OpTypeStruct", "%t{n} = OpTypeStruct %t{last}", 99), "limit of 64"),
        (chain("%t0 = OpTypeStruct", "%t{n} = OpTypeStruct %t{last} %t{last}", 60), "100,000"),
        (chain("%t0 = OpTypeInt 64 0", "%t{n} = OpTypeArray %t{last} %n8", 60), "1024 MiB"),
        (chain("%t0 = OpTypeInt 64 0", "%t{n} = OpTypeArray %t{last} %n8", 5), "16 KiB"),
    ],
    ids=["deep", "wide", "huge", "large"],
)
def test_types_have_limits(declarations, limit):
    last = declarations.rpartition("; ")[2].split()[0]
    error, _ = only_error(declaring(declarations, f"%x = OpUndef {last}; {COPY}"))
    assert limit in error.message


def test_constants_that_share_parts_have_a_limit():
    types = chain("%t0 = OpTypeArray %uint %n1", "%t{n} = OpTypeArray %t{last} %n2", 27)
    row = "%c{n} = OpConstantComposite %t{n} %c{last} %c{last}"
    constants = chain("%c0 = OpConstantComposite %t0 %n1", row, 27)
    variable = "%p = OpTypePointer UniformConstant %t27; %v = OpVariable %p UniformConstant %c27"
    body = "%r = OpConvertPtrToU %uint %v"
    assert "64 MiB" in only_error(declaring(f"{types}; {constants}; {variable}", body))[0].message


def test_a_damaged_file_is_listed_as_far_as_it_goes():
    data = by_clang(sources.COPIES)
    assert "4-byte words" in opened(data[:-1]).error.message
    assert "header" in opened(data[:8]).error.message
    assert "SPIR-V 1.7" in opened(data[:4] + bytes([0, 7, 1, 0]) + data[8:]).error.message
    assert "16 MiB" in opened(data + bytes(16 << 20)).error.message
    assert "not SPIR-V" in opened(b"kernel void k() {}").error.message
    assert "spirv-as" in opened(b"; SPIR-V\nOpCapability Kernel\n").error.message
    document = opened(data + struct.pack("<I", 9 << 16))
    assert "runs past the end" in document.error.message
    assert line_of(document, document.error) == "OpFunctionEnd"


def test_only_the_kernels_that_use_pipes_fail():
    source = """void put(write_only pipe int p) { int x = 1; write_pipe(p, &x); }
        kernel void piped(write_only pipe int p) { put(p); }
        kernel void plain(global int *p) { *p = 1; }"""
    document = opened(by_ocloc(source, "CL2.0"))
    assert [*document.units] == ["piped", "plain"]
    assert "pipes are not supported" in document.units["piped"].summary
    assert document.units["plain"].code


def mutated(data, chance):
    """Most changes keep the instructions whole, so that they get past the decoder."""
    words = [*struct.unpack(f"<{len(data) // 4}I", data)]
    starts = [5]
    while (following := starts[-1] + (words[starts[-1]] >> 16)) < len(words):
        starts.append(following)
    start = chance.choice(starts[chance.choice([0, len(starts) // 3]) :])
    length = words[start] >> 16
    operand = start + chance.randrange(length > 1, length)
    match chance.randrange(10):
        case 0:
            words[chance.randrange(len(words))] ^= 1 << chance.randrange(32)
        case 1:
            del words[start : chance.choice([start + length, len(words)])]
        case 2:
            place = chance.choice(starts)
            words[place:place] = words[start : start + length]
        case 3 | 4:
            own = grammar.INSTRUCTIONS[words[start] & 0xFFFF].operands
            alike = [n for n, entry in grammar.INSTRUCTIONS.items() if entry.operands == own]
            words[start] = length << 16 | chance.choice(alike)
        case 5:
            words[operand] = chance.choice([0, 1, 2, 3, 64, 2**16, 2**31, 2**32 - 1])
        case 6:
            words[operand] = (words[operand] + chance.randint(-3, 3)) % 2**32
        case _:
            words[operand] = chance.randrange(words[3])
    return struct.pack(f"<{len(words)}I", *words)


SEEDS = int(os.environ.get("SPIRV_MUTATIONS", 60))
BUILT = SEEDS // 5  # of those that translate; the rest of the compiler takes longer


@pytest.mark.parametrize("name", [name for name in vars(sources) if name.isupper()])
def test_mutations_give_clear_errors(name):
    original = by_ocloc(getattr(sources, name), "CL2.0")
    refused = 0
    for seed in range(SEEDS):
        data = mutated(original, random.Random(seed))
        try:
            SpirvFile(data, "k.spv").translate(BuildOptions())
        except Error as error:
            errors = [error]
            refused += 1
        else:
            errors = opened(data).errors if seed < BUILT else []
        for error in errors:
            assert not isinstance(error, InternalError), (seed, error)
            assert "LLVM" not in error.message and "clang" not in error.message, (seed, error)
            assert error.location.file == "k.spv", (seed, error)
    assert SEEDS / 4 < refused < SEEDS
