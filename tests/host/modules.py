"""SPIR-V for the platform's tests."""

import subprocess

from tests.tools import require_tool

_SPECIALISABLE = """
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
OpDecorate %n SpecId 7
%void = OpTypeVoid
%int = OpTypeInt 32 0
%pointer = OpTypePointer CrossWorkgroup %int
%signature = OpTypeFunction %void %pointer
%n = OpSpecConstant %int 3
%k = OpFunction %void None %signature
%out = OpFunctionParameter %pointer
%entry = OpLabel
OpStore %out %n
OpReturn
OpFunctionEnd
"""


def specialisable_module():
    """Its kernel `k` stores the constant with the id 7, which is 3 by default."""
    command = [require_tool("spirv-as"), "--target-env", "spv1.2", "-o", "-", "-"]
    return subprocess.check_output(command, input=_SPECIALISABLE.encode())
