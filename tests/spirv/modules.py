"""Small modules in SPIR-V's text, and opening what comes of them."""

import numpy as np

from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.program import Program
from tests.spirv.producers import assembled

# `body` finds %a, %b and %c: each work-item's element of three buffers. %r goes to a fourth.
_KERNEL = """\
OpCapability Kernel
OpCapability Addresses
%std = OpExtInstImport "OpenCL.std"
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
{modes}
OpDecorate %ids BuiltIn GlobalInvocationId
{decorations}
%void = OpTypeVoid
%bool = OpTypeBool
%uchar = OpTypeInt 8 0
%ushort = OpTypeInt 16 0
%uint = OpTypeInt 32 0
%ulong = OpTypeInt 64 0
%float = OpTypeFloat 32
%v2uint = OpTypeVector %uint 2
%v4uint = OpTypeVector %uint 4
%v3ulong = OpTypeVector %ulong 3
%input = OpTypePointer Input %v3ulong
%buffer = OpTypePointer CrossWorkgroup %{type}
%signature = OpTypeFunction %void %buffer %buffer %buffer %buffer
{numbers}
%ids = OpVariable %input Input
{declarations}
%k = OpFunction %void None %signature
%out = OpFunctionParameter %buffer
%pa = OpFunctionParameter %buffer
%pb = OpFunctionParameter %buffer
%pc = OpFunctionParameter %buffer
%entry = OpLabel
%id3 = OpLoad %v3ulong %ids
%id = OpCompositeExtract %ulong %id3 0
%ata = OpPtrAccessChain %buffer %pa %id
%atb = OpPtrAccessChain %buffer %pb %id
%atc = OpPtrAccessChain %buffer %pc %id
%a = OpLoad %{type} %ata
%b = OpLoad %{type} %atb
%c = OpLoad %{type} %atc
{body}
%to = OpPtrAccessChain %buffer %out %id
OpStore %to %r
OpReturn
OpFunctionEnd
{functions}
"""


def kernel_text(body, type="uint", declarations="", decorations="", modes="", functions=""):
    """Semicolons part the instructions. %n0 to %n8 are constants."""
    numbers = "\n".join(f"%n{n} = OpConstant %uint {n}" for n in range(9))
    return _KERNEL.format(**locals()).replace("; ", "\n")


def opened(data, *options, **settings):
    return open_data("k.spv", data, Settings(options, **settings))


def loaded(data, *options, **settings):
    return Program(opened(data, *options, **settings))


def results(text, a, b=None, c=None, options=()):
    """Of one work-group, at SIMD16, under all checks."""
    out = np.zeros_like(a)
    inputs = (a if each is None else each for each in (a, b, c))
    kernel = loaded(assembled(text), *options, simd=16)["k"]
    result = kernel.run(len(a), len(a), out, *inputs, check=True)
    assert not result.findings and not result.notes
    return out


def line_of(document, error):
    """The listing's line that an error names."""
    return document.sources[error.location.file].split("\n")[error.line - 1].strip()
