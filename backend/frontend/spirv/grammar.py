"""The numbers of SPIR-V's instructions and enumerations, as far as kernels use them.

In each table a number belongs to the name after it, and the following names count on from there.
Operands are `T`, the result's type; `R`, the result; `i`, an id; `n`, a number; `s`, a string; or
the name of an enumeration. `?` marks one that may be absent, and `*` one that repeats.
"""

from collections.abc import Iterator
from typing import NamedTuple

NEWEST_VERSION = (1, 6)

_INSTRUCTIONS = {
    "": "0 Nop 56 FunctionEnd 252 Kill Return 255 Unreachable 317 NoLine",
    "s": "2 SourceContinued 4 SourceExtension 10 Extension 330 ModuleProcessed",
    "SourceLanguage n i? s?": "3 Source",
    "i s": "5 Name",
    "i n s": "6 MemberName",
    "R s": "7 String 11 ExtInstImport 31 TypeOpaque",
    "i n n": "8 Line",
    "T R i n i*": "12 ExtInst 4433 ExtInstWithForwardRefsKHR",
    "AddressingModel MemoryModel": "14 MemoryModel",
    "ExecutionModel i s i*": "15 EntryPoint",
    "i ExecutionMode": "16 ExecutionMode 331 ExecutionModeId",
    "Capability": "17 Capability",
    "R": """19 TypeVoid TypeBool 26 TypeSampler 34 TypeEvent TypeDeviceEvent TypeReserveId TypeQueue
        73 DecorationGroup 248 Label 322 TypePipeStorage 327 TypeNamedBarrier""",
    "R n n": "21 TypeInt",
    "R n n?": "22 TypeFloat",
    "R i n": "23 TypeVector TypeMatrix",
    "R i Dim n n n n ImageFormat AccessQualifier?": "25 TypeImage",
    "R i": "27 TypeSampledImage 29 TypeRuntimeArray",
    "R i i": "28 TypeArray",
    "R i*": "30 TypeStruct 5911 AliasDomainDeclINTEL AliasScopeDeclINTEL AliasScopeListDeclINTEL",
    "R StorageClass i": "32 TypePointer",
    "R StorageClass": "4417 TypeUntypedPointerKHR",
    "R i i*": "33 TypeFunction 4456 TypeCooperativeMatrixKHR",
    "R AccessQualifier": "38 TypePipe",
    "i StorageClass": "39 TypeForwardPointer",
    "T R": """1 Undef 41 ConstantTrue ConstantFalse 46 ConstantNull 48 SpecConstantTrue
        SpecConstantFalse 55 FunctionParameter 299 CreateUserEvent 303 GetDefaultQueue
        5819 SaveMemoryINTEL""",
    "T R n n*": "43 Constant 50 SpecConstant",
    "T R SamplerAddressingMode n SamplerFilterMode": "45 ConstantSampler",
    "T R n": "52 SpecConstantOp",  # then the operands of the instruction with that number
    "T R FunctionControl i": "54 Function",
    "T R i i*": """57 FunctionCall 65 AccessChain InBoundsAccessChain
        5601 FunctionPointerCallINTEL 5611 AsmCallINTEL""",
    "T R i i i*": """67 PtrAccessChain 70 InBoundsPtrAccessChain 4419 UntypedAccessChainKHR
        UntypedInBoundsAccessChainKHR""",
    "T R i i i i*": "4423 UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR",
    "T R StorageClass i?": "59 Variable",
    "T R StorageClass i? i?": "4418 UntypedVariableKHR",
    "T R i MemoryAccess?": "61 Load",
    "i i MemoryAccess?": "62 Store",
    "i i MemoryAccess? MemoryAccess?": "63 CopyMemory",
    "i i i MemoryAccess? MemoryAccess?": "64 CopyMemorySized",
    "i Decoration": "71 Decorate 332 DecorateId 5632 DecorateString",
    "i n Decoration": "72 MemberDecorate 5633 MemberDecorateString",
    "i i*": "74 GroupDecorate",
    "T R i i n*": "79 VectorShuffle 82 CompositeInsert",
    "T R i n*": "81 CompositeExtract",
    "T R i i ImageOperands?": "87 ImageSampleImplicitLod 95 ImageFetch 98 ImageRead",
    "T R i i ImageOperands": "88 ImageSampleExplicitLod",
    "i i i ImageOperands?": "99 ImageWrite",
    "T R i StorageClass": "123 GenericCastToPtrExplicit",
    "T R i": """69 GenericPtrMemSemantics 83 CopyObject 100 Image ImageQueryFormat ImageQueryOrder
        104 ImageQuerySize 106 ImageQueryLevels ImageQuerySamples 109 ConvertFToU ConvertFToS
        ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16 ConvertPtrToU
        SatConvertSToU SatConvertUToS ConvertUToPtr PtrCastToGeneric GenericCastToPtr 124 Bitcast
        126 SNegate FNegate 154 Any All IsNan IsInf IsFinite IsNormal SignBitSet 168 LogicalNot
        200 Not 204 BitReverse BitCount 321 SizeOf 333 GroupNonUniformElect 400 CopyLogical
        5056 ReadClockKHR 5600 ConstantFunctionPointerINTEL 5575 SubgroupBlockReadINTEL
        5818 VariableLengthArrayINTEL 5934 PtrCastToCrossWorkgroupINTEL
        5938 CrossWorkgroupCastToPtrINTEL 6116 ConvertFToBF16INTEL ConvertBF16ToFINTEL
        6145 ArithmeticFenceEXT""",
    "T R i i": """77 VectorExtractDynamic 86 SampledImage 103 ImageQuerySizeLod 128 IAdd FAdd ISub
        FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod VectorTimesScalar 148 Dot IAddCarry
        ISubBorrow UMulExtended SMulExtended 161 LessOrGreater Ordered Unordered LogicalEqual
        LogicalNotEqual LogicalOr LogicalAnd 170 IEqual INotEqual UGreaterThan SGreaterThan
        UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan ULessThanEqual SLessThanEqual
        FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan
        FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual
        FUnordGreaterThanEqual 194 ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr
        BitwiseXor BitwiseAnd 261 GroupAll GroupAny 334 GroupNonUniformAll GroupNonUniformAny
        GroupNonUniformAllEqual 338 GroupNonUniformBroadcastFirst GroupNonUniformBallot
        GroupNonUniformInverseBallot 343 GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB
        401 PtrEqual PtrNotEqual PtrDiff 5571 SubgroupShuffleINTEL 5574 SubgroupShuffleXorINTEL
        5577 SubgroupImageBlockReadINTEL 5631 ExpectKHR""",
    "T R i i i": """78 VectorInsertDynamic 169 Select 202 BitFieldSExtract BitFieldUExtract
        227 AtomicLoad 232 AtomicIIncrement AtomicIDecrement 263 GroupBroadcast
        318 AtomicFlagTestAndSet 337 GroupNonUniformBroadcast 341 GroupNonUniformBallotBitExtract
        345 GroupNonUniformShuffle GroupNonUniformShuffleXor GroupNonUniformShuffleUp
        GroupNonUniformShuffleDown 365 GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap
        4427 FmaKHR 5572 SubgroupShuffleDownINTEL SubgroupShuffleUpINTEL""",
    "T R i i i i": """201 BitFieldInsert 229 AtomicExchange 234 AtomicIAdd AtomicISub AtomicSMin
        AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor
        5580 SubgroupImageMediaBlockReadINTEL 5614 AtomicFMinEXT AtomicFMaxEXT
        6035 AtomicFAddEXT""",
    "T R i i i i i i": "230 AtomicCompareExchange AtomicCompareExchangeWeak 259 GroupAsyncCopy",
    "T R i i i i?": "4431 GroupNonUniformRotateKHR",
    "T R i GroupOperation i": """264 GroupIAdd GroupFAdd GroupFMin GroupUMin GroupSMin GroupFMax
        GroupUMax GroupSMax 342 GroupNonUniformBallotBitCount 6401 GroupIMulKHR GroupFMulKHR
        GroupBitwiseAndKHR GroupBitwiseOrKHR GroupBitwiseXorKHR GroupLogicalAndKHR GroupLogicalOrKHR
        GroupLogicalXorKHR""",
    "T R i GroupOperation i i?": """349 GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul
        GroupNonUniformFMul GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin
        GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformFMax GroupNonUniformBitwiseAnd
        GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor GroupNonUniformLogicalAnd
        GroupNonUniformLogicalOr GroupNonUniformLogicalXor""",
    "T R i i PackedVectorFormat?": "4450 SDot UDot SUDot",
    "T R i i i PackedVectorFormat?": "4453 SDotAccSat UDotAccSat SUDotAccSat",
    "T R i*": """44 ConstantComposite 51 SpecConstantComposite 80 CompositeConstruct 245 Phi
        274 ReadPipe WritePipe ReservedReadPipe ReservedWritePipe ReserveReadPipePackets
        ReserveWritePipePackets 282 IsValidReserveId GetNumPipePackets GetMaxPipePackets
        GroupReserveReadPipePackets GroupReserveWritePipePackets 291 EnqueueMarker EnqueueKernel
        GetKernelNDrangeSubGroupCount GetKernelNDrangeMaxSubGroupSize GetKernelWorkGroupSize
        GetKernelPreferredWorkGroupSizeMultiple 300 IsValidEvent 304 BuildNDRange
        325 GetKernelLocalSizeForSubgroupCount GetKernelMaxNumSubgroups 328 NamedBarrierInitialize
        6237 SubgroupMatrixMultiplyAccumulateINTEL""",
    "T R i i s s": "5610 AsmINTEL",
    "i": "249 Branch 254 ReturnValue 5630 AssumeTrueKHR 5820 RestoreMemoryINTEL",
    "i i": "225 MemoryBarrier 5576 SubgroupBlockWriteINTEL",
    "i i i": """224 ControlBarrier 260 GroupWaitEvents 319 AtomicFlagClear 329 MemoryNamedBarrier
        5578 SubgroupImageBlockWriteINTEL 6142 ControlBarrierArriveINTEL ControlBarrierWaitINTEL""",
    "i i i i": "228 AtomicStore",
    "i i i i i": "5581 SubgroupImageMediaBlockWriteINTEL",
    "i i LoopControl": "246 LoopMerge",
    "LoopControl": "5887 LoopControlINTEL",
    "i SelectionControl": "247 SelectionMerge",
    "i i i n*": "250 BranchConditional",
    "i i n*": "251 Switch",  # pairs of a value, as wide as the selector, and a label
    "i n": "256 LifetimeStart LifetimeStop",
    "i*": """280 CommitReadPipe CommitWritePipe 287 GroupCommitReadPipe GroupCommitWritePipe
        297 RetainEvent ReleaseEvent 301 SetUserEventStatus CaptureEventProfilingInfo
        4426 UntypedPrefetchKHR 6090 TypeStructContinuedINTEL ConstantCompositeContinuedINTEL
        SpecConstantCompositeContinuedINTEL 6231 Subgroup2DBlockLoadINTEL
        Subgroup2DBlockLoadTransformINTEL Subgroup2DBlockLoadTransposeINTEL
        Subgroup2DBlockPrefetchINTEL Subgroup2DBlockStoreINTEL""",
    "i i MemoryAccess? n*": "6221 SubgroupBlockPrefetchINTEL",
}

# The operands that a name brings with it follow it, after slashes.
_ENUMERATIONS = {
    "SourceLanguage": "0 Unknown ESSL GLSL OpenCL_C OpenCL_CPP HLSL CPP_for_OpenCL SYCL",
    "ExecutionModel": """0 Vertex TessellationControl TessellationEvaluation Geometry Fragment
        GLCompute Kernel""",
    "AddressingModel": "0 Logical Physical32 Physical64 5348 PhysicalStorageBuffer64",
    "MemoryModel": "0 Simple GLSL450 OpenCL Vulkan",
    "ExecutionMode": """7 OriginUpperLeft 17 LocalSize/n/n/n LocalSizeHint/n/n/n 30 VecTypeHint/n
        ContractionOff 33 Initializer Finalizer SubgroupSize/n SubgroupsPerWorkgroup/n
        SubgroupsPerWorkgroupId/i LocalSizeId/i/i/i LocalSizeHintId/i/i/i 4459 DenormPreserve/n
        DenormFlushToZero/n SignedZeroInfNanPreserve/n RoundingModeRTE/n RoundingModeRTZ/n
        5618 SharedLocalMemorySizeINTEL/n 5620 RoundingModeRTPINTEL/n RoundingModeRTNINTEL/n
        FloatingPointModeALTINTEL/n FloatingPointModeIEEEINTEL/n 5893 MaxWorkgroupSizeINTEL/n/n/n
        MaxWorkDimINTEL/n NoGlobalOffsetINTEL 6028 FPFastMathDefault/i/i
        6461 MaximumRegistersINTEL/n MaximumRegistersIdINTEL/i NamedMaximumRegistersINTEL/n""",
    "StorageClass": """0 UniformConstant Input Uniform Output Workgroup CrossWorkgroup Private
        Function Generic PushConstant AtomicCounter Image StorageBuffer 5605 CodeSectionINTEL
        5936 DeviceOnlyINTEL HostOnlyINTEL""",
    "Dim": "0 1D 2D 3D Cube Rect Buffer SubpassData",
    "SamplerAddressingMode": "0 None ClampToEdge Clamp Repeat RepeatMirrored",
    "SamplerFilterMode": "0 Nearest Linear",
    "ImageFormat": "0 Unknown",
    "FPRoundingMode": "0 RTE RTZ RTP RTN",
    "LinkageType": "0 Export Import LinkOnceODR",
    "AccessQualifier": "0 ReadOnly WriteOnly ReadWrite",
    "FunctionParameterAttribute": """0 Zext Sext ByVal Sret NoAlias NoCapture NoWrite NoReadWrite
        5940 RuntimeAlignedINTEL""",
    "Decoration": """1 SpecId/n Block BufferBlock 6 ArrayStride/n 10 CPacked BuiltIn/BuiltIn
        19 Restrict Aliased Volatile Constant Coherent NonWritable NonReadable Uniform UniformId/i
        SaturatedConversion 30 Location/n 33 Binding/n DescriptorSet/n Offset/n
        38 FuncParamAttr/FunctionParameterAttribute FPRoundingMode/FPRoundingMode
        FPFastMathMode/FPFastMathMode LinkageAttributes/s/LinkageType NoContraction 44 Alignment/n
        MaxByteOffset/n AlignmentId/i MaxByteOffsetId/i 4469 NoSignedWrap NoUnsignedWrap
        5602 ReferencedIndirectlyINTEL 5607 ClobberINTEL/s SideEffectsINTEL
        5626 VectorComputeFunctionINTEL StackCallINTEL 5635 UserSemantic/s
        5914 AliasScopeINTEL/i NoAliasINTEL/i 5921 BufferLocationINTEL/n
        6442 CacheControlLoadINTEL/n/n CacheControlStoreINTEL/n/n""",
    "BuiltIn": """0 Position 24 NumWorkgroups WorkgroupSize WorkgroupId LocalInvocationId
        GlobalInvocationId LocalInvocationIndex WorkDim GlobalSize EnqueuedWorkgroupSize
        GlobalOffset GlobalLinearId 36 SubgroupSize SubgroupMaxSize NumSubgroups
        NumEnqueuedSubgroups SubgroupId SubgroupLocalInvocationId 4416 SubgroupEqMask SubgroupGeMask
        SubgroupGtMask SubgroupLeMask SubgroupLtMask""",
    "GroupOperation": "0 Reduce InclusiveScan ExclusiveScan ClusteredReduce",
    "PackedVectorFormat": "0 PackedVectorFormat4x8Bit",
    "Capability": """0 Matrix Shader Geometry Tessellation Addresses Linkage Kernel Vector16
        Float16Buffer Float16 Float64 Int64 Int64Atomics ImageBasic ImageReadWrite ImageMipmap
        17 Pipes Groups DeviceEnqueue LiteralSampler 22 Int16 38 GenericPointer Int8 43 Sampled1D
        Image1D 46 SampledBuffer ImageBuffer 50 ImageQuery 55 StorageImageReadWithoutFormat
        StorageImageWriteWithoutFormat 58 SubgroupDispatch NamedBarrier PipeStorage GroupNonUniform
        GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
        GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformQuad
        4464 DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE
        RoundingModeRTZ 4473 UntypedPointersKHR 5568 SubgroupShuffleINTEL SubgroupBufferBlockIOINTEL
        SubgroupImageBlockIOINTEL 5579 SubgroupImageMediaBlockIOINTEL 5603 FunctionPointersINTEL
        IndirectReferencesINTEL 5606 AsmINTEL 5612 AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT
        5617 VectorComputeINTEL 5619 VectorAnyINTEL 5629 ExpectAssumeKHR
        5817 VariableLengthArrayINTEL 5837 FPFastMathModeINTEL
        5844 ArbitraryPrecisionIntegersINTEL 5886 UnstructuredLoopControlsINTEL
        5892 KernelAttributesINTEL 5910 MemoryAccessAliasingINTEL 5935 USMStorageClassesINTEL
        5939 RuntimeAlignedAttributeINTEL 6016 DotProductInputAll DotProductInput4x8Bit
        DotProductInput4x8BitPacked DotProduct 6022 CooperativeMatrixKHR 6025 BitInstructions
        GroupNonUniformRotateKHR 6029 FloatControls2 6033 AtomicFloat32AddEXT AtomicFloat64AddEXT
        6089 LongConstantCompositeINTEL 6094 OptNoneINTEL 6115 BFloat16ConversionINTEL
        6141 SplitBarrierINTEL 6400 GroupUniformArithmeticKHR 6441 CacheControlsINTEL""",
}

# Here the numbers are those of bits.
_MASKS = {
    "ImageOperands": """0 Bias/i Lod/i Grad/i/i ConstOffset/i Offset/i ConstOffsets/i Sample/i
        MinLod/i 12 SignExtend ZeroExtend Nontemporal""",
    "FPFastMathMode": """0 NotNaN NotInf NSZ AllowRecip Fast 16 AllowContractFastINTEL
        AllowReassocINTEL AllowTransform""",
    "SelectionControl": "0 Flatten DontFlatten",
    "LoopControl": """0 Unroll DontUnroll DependencyInfinite DependencyLength/n MinIterations/n
        MaxIterations/n IterationMultiple/n PeelCount/n PartialCount/n""",
    "FunctionControl": "0 Inline DontInline Pure Const 16 OptNoneINTEL",
    "MemoryAccess": "0 Volatile Aligned/n Nontemporal 16 AliasScopeINTELMask/i NoAliasINTELMask/i",
}

# The extended instruction set OpenCL.std.
_OPENCL_STD = {
    "i": """0 acos acosh acospi asin asinh asinpi atan 8 atanh atanpi 11 cbrt ceil 14 cos cosh cospi
        erfc erf exp exp2 exp10 expm1 fabs 25 floor 33 ilogb 35 lgamma 37 log log2 log10 log1p logb
        46 nan 53 rint 55 round rsqrt sin 59 sinh sinpi sqrt tan tanh tanpi tgamma trunc half_cos
        69 half_exp half_exp2 half_exp10 half_log half_log2 half_log10 76 half_recip half_rsqrt
        half_sin half_sqrt half_tan native_cos 83 native_exp native_exp2 native_exp10 native_log
        native_log2 native_log10 90 native_recip native_rsqrt native_sin native_sqrt native_tan
        96 degrees 100 radians 103 sign 106 length normalize 109 fast_length fast_normalize
        141 s_abs 151 clz ctz 166 popcount 201 u_abs""",
    "i i": """7 atan2 10 atan2pi 13 copysign 24 fdim 27 fmax fmin fmod fract frexp hypot 34 ldexp
        36 lgamma_r 43 maxmag minmag modf 47 nextafter pow pown powr remainder 54 rootn 58 sincos
        68 half_divide 75 half_powr 82 native_divide 89 native_powr 97 fmax_common fmin_common
        101 step 104 cross distance 108 fast_distance 142 s_abs_diff s_add_sat u_add_sat s_hadd
        u_hadd s_rhadd u_rhadd 156 s_max u_max s_min u_min s_mul_hi rotate s_sub_sat u_sub_sat
        u_upsample s_upsample 169 s_mul24 u_mul24 173 vload_half 182 shuffle 185 prefetch
        202 u_abs_diff u_mul_hi""",
    "i i i": """26 fma 42 mad 52 remquo 95 fclamp 99 mix 102 smoothstep 149 s_clamp u_clamp
        153 s_mad_hi u_mad_sat s_mad_sat 167 s_mad24 u_mad24 172 vstoren 175 vstore_half
        177 vstore_halfn 180 vstorea_halfn 183 shuffle2 186 bitselect select 204 u_mad_hi""",
    "i i n": "171 vloadn 174 vload_halfn 179 vloada_halfn",
    "i i i FPRoundingMode": "176 vstore_half_r 178 vstore_halfn_r 181 vstorea_halfn_r",
    "i i*": "184 printf",
}


class Entry(NamedTuple):
    name: str
    operands: tuple[str, ...]


def _numbered(text: str) -> Iterator[tuple[int, str]]:
    number = 0
    for word in text.split():
        if word.isdecimal():
            number = int(word)
        else:
            yield number, word
            number += 1


def _instructions(table: dict[str, str], prefix: str = "") -> dict[int, Entry]:
    return {
        number: Entry(prefix + name, tuple(operands.split()))
        for operands, names in table.items()
        for number, name in _numbered(names)
    }


def _enumerants(text: str) -> dict[int, Entry]:
    parts = ((number, word.split("/")) for number, word in _numbered(text))
    return {number: Entry(name, tuple(operands)) for number, (name, *operands) in parts}


INSTRUCTIONS = _instructions(_INSTRUCTIONS, "Op")
OPENCL_STD = _instructions(_OPENCL_STD)
ENUMERATIONS = {kind: _enumerants(text) for kind, text in _ENUMERATIONS.items()}
MASKS = {kind: _enumerants(text) for kind, text in _MASKS.items()}
