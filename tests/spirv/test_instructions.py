"""What OpenCL C cannot make a compiler write, against numpy."""

import struct

import numpy as np
import pytest

from backend.frontend.spirv.binary import decode
from tests.spirv.modules import kernel_text, loaded, results
from tests.spirv.producers import assembled

_RANDOM = np.random.default_rng(7)
A = np.array([7, -7, 7, -7, 0, 6, -(2**31), 2**31 - 1, *_RANDOM.integers(-(2**31), 2**31, 8)], "i4")
B = np.array([3, 3, -3, -3, 5, -3, 7, 1, *_RANDOM.integers(-(2**31), 2**31, 8)], "i4")
C = np.array([0, 1, 8, 16, 5, 31, 32, 2] * 2, "i4")
a, b, c = (each.astype(object) for each in (A, B, C))
ua, ub = a % 2**32, b % 2**32
bytes_a, bytes_b = (each.view("i1").reshape(-1, 4).astype(object) for each in (A, B))
field = ua % 2**c

PAIR = "%pair = OpTypeStruct %uint %uint"
HIGH = " %pair %a %b; %r = OpCompositeExtract %uint %both 1"
PACKED = "PackedVectorFormat4x8Bit"
INTEGER_CASES = {
    "%r = OpSMod %uint %a %b": a % b,
    "%r = OpSNegate %uint %a": -a,
    "%both = OpIAddCarry" + HIGH: ua + ub >> 32,
    "%both = OpISubBorrow" + HIGH: ua < ub,
    "%both = OpUMulExtended" + HIGH: ua * ub >> 32,
    "%both = OpSMulExtended" + HIGH: a * b >> 32,
    "%r = OpBitReverse %uint %a": [int(f"{x:032b}"[::-1], 2) for x in ua],
    "%r = OpBitFieldUExtract %uint %a %n0 %c": field,
    "%r = OpBitFieldSExtract %uint %a %n4 %n8": (a >> 4 & 255 ^ 128) - 128,
    "%r = OpBitFieldInsert %uint %b %a %n0 %c": ub >> c << c | field,
    f"%r = OpSDot %uint %a %b {PACKED}": (bytes_a * bytes_b).sum(1),
    f"%r = OpSUDot %uint %a %b {PACKED}": (bytes_a * (bytes_b % 256)).sum(1),
    f"%r = OpSDotAccSat %uint %a %b %a {PACKED}": np.clip(
        (bytes_a * bytes_b).sum(1) + a, -(2**31), 2**31 - 1
    ),
    "%s = OpUConvert %uchar %n3; %r = OpShiftRightArithmetic %uint %a %s": a >> 3,
    "%s = OpPtrDiff %ulong %pa %ata; %r = OpUConvert %uint %s": -np.arange(16),
    "%s = OpPtrEqual %bool %pa %ata; %r = OpSelect %uint %s %n1 %n0": np.arange(16) == 0,
    "%v = OpCompositeConstruct %v2uint %a %b; %w = OpCompositeConstruct %v4uint %c %v %n7; "
    "%x = OpVectorShuffle %v2uint %v %w 5 1; %y = OpBitcast %ulong %x; "
    "%z = OpShiftRightLogical %ulong %y %n8; %r = OpUConvert %uint %z": b << 24,
    "%v = OpBitcast %v2uint %ata; %p = OpBitcast %buffer %v; %r = OpLoad %uint %p": a,
    "%s = OpCompositeConstruct %pair %a %b; %t = OpCompositeInsert %pair %c %s 0; "
    "%u = OpCopyLogical %twin %t; %r = OpCompositeExtract %uint %u 0": c,
    "%s = OpSizeOf %uint %pa; %r = OpExpectKHR %uint %s %n0": [4] * 16,
}


def wrapped(numbers):
    return [(int(each) + 2**31) % 2**32 - 2**31 for each in numbers]


@pytest.mark.parametrize("body", INTEGER_CASES, ids=lambda body: body[:40])
def test_integer_instructions(body):
    text = kernel_text(body, declarations=f"{PAIR}; %twin = OpTypeStruct %uint %uint")
    assert results(text, A, B, C).tolist() == wrapped(INTEGER_CASES[body])


X = np.array([5.5, -5.5, 5.5, -6, 1e-6, 1.00390625, 1.01171875, 70000], "f4")
Y = np.array([2, 2, -2, 3, 1, 1, 1, 9], "f4")


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("%r = OpFMod %float %a %b", np.mod(X, Y)),
        ("%r = OpFRem %float %a %b", np.fmod(X, Y)),
        ("%r = OpQuantizeToF16 %float %a", np.array([*X[:4], 0, *X[5:7], np.inf], "f4")),
    ],
)
def test_float_instructions(body, wanted):
    assert results(kernel_text(body, "float"), X, Y).tobytes() == wanted.tobytes()


def with_opcodes(text, *replacements):
    """Debian's assembler lacks the newest instructions, so others of their shape stand in."""
    data = assembled(text)
    words = [*struct.unpack(f"<{len(data) // 4}I", data)]
    start = 5
    for i in decode(data, "").instructions:
        length, opcode = divmod(words[start], 1 << 16)
        words[start] = length << 16 | dict(replacements).get(i.opcode, opcode)
        start += length
    return struct.pack(f"<{len(words)}I", *words)


def test_bfloat16_rounds_to_nearest_even():
    text = kernel_text("%h = OpConvertFToU %ushort %a; %r = OpConvertUToF %float %h", "float")
    out = np.zeros_like(X)
    data = with_opcodes(text, ("OpConvertFToU", 6116), ("OpConvertUToF", 6117))
    loaded(data)["k"].run(8, 8, out, X, X, X)
    assert out[[0, 5, 6, 7]].tolist() == [5.5, 1, 1.015625, 70144]


def test_specialisation_constants_have_their_defaults():
    declarations = """%count = OpSpecConstant %uint 3
        %is_on = OpSpecConstantTrue %bool
        %half = OpSpecConstant %float 0.5
        %length = OpSpecConstantOp %uint IMul %count %n2
        %less = OpSpecConstantOp %uint SNegate %length
        %quotient = OpSpecConstantOp %uint SDiv %less %n4
        %chosen = OpSpecConstantOp %uint Select %is_on %quotient %n8
        %quarter = OpSpecConstantOp %float FMul %half %half
        %bits = OpSpecConstantOp %uint Bitcast %quarter
        %both = OpSpecConstantComposite %v2uint %chosen %bits
        %array = OpTypeArray %uint %length
        %to_array = OpTypePointer UniformConstant %array
        %to_element = OpTypePointer UniformConstant %uint
        %values = OpSpecConstantComposite %array %n0 %n1 %n2 %n3 %length %chosen
        %table = OpVariable %to_array UniformConstant %values
        %fifth = OpSpecConstantOp %to_element InBoundsAccessChain %table %n4"""
    body = """%odd = OpBitwiseAnd %uint %c %n1; %p = OpPtrAccessChain %to_element %fifth %odd
        %x = OpLoad %uint %p; %y = OpVectorExtractDynamic %uint %both %odd
        %r = OpIAdd %uint %x %y"""
    text = kernel_text(body, declarations=declarations, decorations="OpDecorate %count SpecId 0")
    assert results(text, A, B, C).tolist() == np.where(C & 1, 0x3E800000 - 1, 6 - 1).tolist()


@pytest.mark.parametrize(
    ("modes", "decorations", "options", "is_fused"),
    [
        ("", "", (), True),
        ("OpExecutionMode %k ContractionOff", "", (), False),
        ("OpExecutionMode %k ContractionOff", "", ("-cl-mad-enable",), True),
        ("", "OpDecorate %product NoContraction", (), False),
    ],
)
def test_a_product_fuses_unless_the_module_forbids_it(modes, decorations, options, is_fused):
    body = "%product = OpFMul %float %a %a; %r = OpFAdd %float %product %b"
    text = kernel_text(body, "float", modes=modes, decorations=decorations)
    x = np.full(8, 1 + 2**-12, "f4")
    out = results(text, x, -(x * x), options=options)
    assert out[0] == (2**-24 if is_fused else 0)


def test_execution_modes_fix_the_group_and_the_width():
    modes = "OpExecutionModeId %k LocalSizeId %n8 %n1 %n1; OpExecutionMode %k SubgroupSize 8"
    kernel = loaded(assembled(kernel_text("%r = OpCopyObject %uint %a", modes=modes)))["k"]
    assert kernel.simd == 8
    with pytest.raises(Exception, match="8"):
        kernel.run(16, 16, A.copy(), A, B, C)


def test_a_group_of_decorations_reaches_its_targets():
    decorations = "OpDecorate %g SaturatedConversion; %g = OpDecorationGroup; OpGroupDecorate %g %s"
    body = "%s = OpSConvert %uchar %a; %r = OpSConvert %uint %s"
    out = results(kernel_text(body, decorations=decorations), A)
    assert out.tolist() == np.clip(A, -128, 127).tolist()


def test_sycls_ways_to_a_built_in_variable():
    """It lies in global memory, and is read a component at a time through other pointers."""
    declarations = """%global3 = OpTypePointer CrossWorkgroup %v3ulong
        %generic3 = OpTypePointer Generic %v3ulong
        %generic1 = OpTypePointer Generic %ulong
        %bytes = OpTypePointer CrossWorkgroup %uchar
        %global1 = OpTypePointer CrossWorkgroup %ulong
        %sizes = OpVariable %global3 CrossWorkgroup"""
    body = """%g = OpPtrCastToGeneric %generic3 %sizes; %odd = OpBitwiseAnd %uint %c %n1
        %p = OpInBoundsPtrAccessChain %generic1 %g %n0 %odd; %x = OpLoad %ulong %p
        %raw = OpBitcast %bytes %sizes; %q = OpInBoundsPtrAccessChain %bytes %raw %n8
        %second = OpBitcast %global1 %q; %y = OpLoad %ulong %second
        %sum = OpIAdd %ulong %x %y; %r = OpUConvert %uint %sum"""
    decorations = "OpDecorate %sizes BuiltIn GlobalSize"
    out = results(kernel_text(body, declarations=declarations, decorations=decorations), A, B, C)
    assert out.tolist() == np.where(C & 1, 1 + 1, 16 + 1).tolist()


def test_an_order_and_a_scope_may_be_parameters():
    declarations = "%adding = OpTypeFunction %void %buffer %float %uint %uint"
    functions = """%add = OpFunction %void None %adding
        %p = OpFunctionParameter %buffer; %x = OpFunctionParameter %float
        %scope = OpFunctionParameter %uint; %order = OpFunctionParameter %uint
        %start = OpLabel; %old = OpAtomicFAddEXT %float %p %scope %order %x
        OpReturn; OpFunctionEnd"""
    body = """%own = OpPtrAccessChain %buffer %out %id; OpStore %own %a
        %none = OpFunctionCall %void %add %own %b %n1 %n8; %r = OpLoad %float %own"""
    text = kernel_text(body, "float", declarations=declarations, functions=functions)
    assert (results(text, X, Y) == X + Y).all()


def test_blocks_may_come_in_any_order_and_share_an_edge():
    body = """OpBranch %first
        %last = OpLabel; %chosen = OpPhi %uint %twice %first %n5 %other %n7 %never
        OpBranch %end
        %never = OpLabel; OpBranch %last
        %other = OpLabel; OpBranch %last
        %first = OpLabel; %twice = OpIAdd %uint %c %c; OpSwitch %c %other 1 %last 8 %last
        %end = OpLabel; %r = OpCopyObject %uint %chosen"""
    out = results(kernel_text(body), A, B, C)
    assert out.tolist() == np.where(np.isin(C, (1, 8)), 2 * C, 5).tolist()


@pytest.mark.parametrize(("control", "is_loop"), [("None", False), ("DontUnroll", True)])
def test_a_loop_keeps_its_hint(control, is_loop):
    body = f"""OpBranch %loop; %loop = OpLabel
        %n = OpPhi %uint %n0 %entry %next %loop; %x = OpPhi %uint %a %entry %r %loop
        %r = OpIMul %uint %x %x; %next = OpIAdd %uint %n %n1; %more = OpULessThan %bool %next %n3
        OpLoopMerge %end %loop {control}; OpBranchConditional %more %loop %end; %end = OpLabel"""
    assert ("phi" in loaded(assembled(kernel_text(body)))["k"].listing("llvm")) == is_loop
