"""The words of GBE IR, and the commonest of OpenCL C, SPIR-V and LLVM IR."""

from backend.ir.opcodes import IMAGE_READS, IMAGE_WRITES, Opcode
from backend.ir.types import Type
from gbetui.model.reference.topics import Topic, glossary

OPENCL = glossary(
    "OpenCL C",
    {
        "kernel __kernel": "A function that the host launches. It runs once for each work-item; "
        "on Gen, 8 or 16 work-items share a thread here, one in each lane.",
        "global __global": "The address space of buffers, which all work-items and the host share.",
        "local __local": "The address space that the work-items of one work-group share.",
        "constant __constant": "The address space of data that a kernel can only read.",
        "private __private": "The address space of a work-item's own variables.",
        "volatile": "Every access through it must happen, in the order written.",
        "restrict": "A promise that no other pointer reaches the same data.",
        "size_t": "An unsigned integer as wide as a pointer: 64 bits. Where nothing reads the "
        "high half, the compiler computes only the low one.",
        "get_global_id": "The work-item's index in the whole range. The compiler computes it as "
        "group id * local size + global offset + local id.",
        "get_local_id": "The work-item's index within its work-group. It arrives in the thread's "
        "payload, a word for each lane.",
        "get_group_id": "The work-group's index. It arrives in r0, and is equal in all lanes.",
        "get_global_size": "The number of work-items in that dimension.",
        "get_local_size": "The number of a work-group's work-items in that dimension.",
        "get_enqueued_local_size": "The size of a full work-group. The last one may be shorter.",
        "generic __generic": "A pointer that may point to global, local or private memory. Where "
        "that is not known, an access tests for local memory and branches.",
        "memory_order_relaxed": "The operation is atomic, and orders no other access.",
        "memory_order_release": "Earlier accesses come before those of whoever acquires this "
        "atomic. On Gen it is a fence before the message.",
        "memory_order_acquire": "Later accesses come after those of whoever released this atomic. "
        "On Gen it is a fence after the message.",
        "get_num_groups": "The number of work-groups in that dimension.",
        "get_global_offset": "The global id of the first work-item in that dimension.",
        "get_sub_group_local_id": "The work-item's lane within its thread.",
        "barrier": "No work-item of the group goes on until all have arrived, so all must reach "
        "it. On Gen it is a message to the gateway, and a wait.",
        "CLK_LOCAL_MEM_FENCE": "Earlier writes to local memory become visible to the work-group.",
        "CLK_GLOBAL_MEM_FENCE": "Earlier writes to global memory become visible to the work-group.",
        "fma": "a * b + c, rounded once.",
        "mad": "a * b + c, with leave to round in whatever way is fastest.",
        "FP_CONTRACT": "Whether a multiplication and an addition in one expression may be fused, "
        "and so rounded once.",
        "if else while for do switch": "Lanes share one instruction pointer. Where they disagree, "
        "the thread takes each way in turn, with the other lanes switched off.",
        "char uchar": "An 8-bit integer: Gen's :b, or unsigned :ub.",
        "short ushort": "A 16-bit integer: Gen's :w, or unsigned :uw.",
        "int uint": "A 32-bit integer: Gen's :d, or unsigned :ud.",
        "long ulong": "A 64-bit integer: Gen's :q, or unsigned :uq.",
        "half": "A 16-bit float: Gen's :hf.",
        "float": "A 32-bit float: Gen's :f.",
        "double": "A 64-bit float: Gen's :df.",
    },
)

SPIRV = glossary(
    "SPIR-V",
    {
        "OpCapability": "Declares a feature that the module needs of the device.",
        "OpEntryPoint": "Makes a function a kernel, and gives the name by which the host finds it.",
        "OpExecutionMode": "A property of a kernel, such as its work-group size.",
        "ContractionOff": "No multiplication and addition in this kernel may be fused.",
        "OpDecorate": "Gives a property to an id that is defined further down.",
        "OpName": "A name for an id. It is only for readers, and changes nothing.",
        "BuiltIn": "Marks a variable that holds a work-item's id or a size of the launch.",
        "OpTypeInt": "An integer type, with its bits. In a kernel it has no sign: each operation "
        "says how it takes its operands.",
        "OpTypePointer": "A pointer type, with its storage class and what it points to.",
        "CrossWorkgroup": "The storage class of buffers: OpenCL C's global memory.",
        "Workgroup": "The storage class of OpenCL C's local memory.",
        "UniformConstant": "The storage class of OpenCL C's constant memory.",
        "Function": "The storage class of a work-item's own variables: private memory.",
        "Generic": "The storage class of a pointer that may reach global, local or private memory.",
        "OpSpecConstant OpSpecConstantTrue OpSpecConstantFalse": "A constant that a host may "
        "replace before it builds the module. Here it has its default value.",
        "OpVariable": "Sets memory aside. Its result is the address.",
        "OpLabel": "Starts a block, which ends with a branch or a return.",
        "OpPhi": "Takes the value that is paired with the block from which control came.",
        "OpBranchConditional": "Goes to the first label if the condition is true, else the second.",
        "OpLoad": "Reads memory. From a built-in variable, it becomes a work-item function.",
        "OpStore": "Writes its second operand to the address that is its first.",
        "OpAccessChain OpInBoundsAccessChain": "The address of a member or an element.",
        "OpPtrAccessChain OpInBoundsPtrAccessChain": "Moves a pointer by whole elements, and then "
        "goes into members and arrays. It reads no memory.",
        "OpCompositeExtract": "One part of a vector, an array or a struct.",
        "OpUConvert OpSConvert": "Changes an integer's width. U fills with zeros, S with the sign.",
        "OpBitcast": "The same bits, as another type.",
        "OpExtInst": "An instruction of an imported set. Those of OpenCL.std are OpenCL C's "
        "builtins, with s_ or u_ before the name where the sign matters.",
        "OpControlBarrier": "A barrier. Its operands say who waits, how far memory becomes "
        "visible, and which memory. Scope 2 is the work-group, and 3 the sub-group.",
    },
)

LLVM = glossary(
    "LLVM IR",
    {
        "define": "Starts a function. Each % value in it is assigned exactly once.",
        "spir_kernel": "The calling convention of a kernel.",
        "spir_func": "The calling convention of a function that a kernel calls.",
        "ret": "Returns from the function.",
        "br": "Ends a block. With a condition, it goes to the first label if that is true.",
        "switch": "Goes to the label that is paired with the value, or else to the default.",
        "unreachable": "Marks a place that no valid run comes to.",
        "phi": "Takes the value that is paired with the block from which control came.",
        "select": "condition ? first : second, without a branch.",
        "call": "Calls a function. A name that starts with _Z also encodes its parameters' types.",
        "add sub mul": "Integer arithmetic, which wraps unless nsw or nuw follows.",
        "udiv sdiv": "Integer division, unsigned (u) or signed (s), truncated.",
        "urem srem": "The remainder of an unsigned (u) or signed (s) division.",
        "fadd fsub fmul fdiv frem": "Float arithmetic, with the result rounded.",
        "fneg": "Flips a float's sign.",
        "shl": "Shifts left.",
        "lshr": "Shifts right, filling with zeros.",
        "ashr": "Shifts right, filling with the sign.",
        "and or xor": "Bitwise logic.",
        "icmp": "Compares integers. In slt or ult, s is signed and u unsigned.",
        "fcmp": "Compares floats. With a NaN, a test such as olt is false and ult is true.",
        "alloca": "Reserves private memory, and gives its address.",
        "load": "Reads memory.",
        "store": "Writes the first operand to the address in the second.",
        "getelementptr": "Computes an address from a pointer and indexes. It reads nothing.",
        "atomicrmw cmpxchg": "Reads and changes memory in one indivisible step.",
        "fence": "Orders memory accesses.",
        "trunc": "Drops an integer's high bits.",
        "zext": "Widens an integer with zeros.",
        "sext": "Widens an integer with copies of its sign.",
        "fptrunc fpext": "Converts a float to a narrower (trunc) or wider (ext) float type.",
        "fptoui fptosi": "Converts a float to an unsigned or signed integer, toward zero.",
        "uitofp sitofp": "Converts an unsigned or signed integer to a float.",
        "ptrtoint inttoptr": "Converts between a pointer and its address as an integer.",
        "bitcast": "Reads the same bits as another type.",
        "addrspacecast": "Converts a pointer to another address space.",
        "extractelement insertelement": "Reads one element of a vector, or gives it a new one.",
        "shufflevector": "Makes a vector from chosen elements of two others.",
        "extractvalue insertvalue": "Reads one member of a struct or array, or gives it a new one.",
        "freeze": "Turns an undefined value into some fixed one.",
        "fmuladd": "a * b + c, which the compiler may fuse or leave apart.",
        "addrspace": "The address space: 1 is global, 2 constant, 3 local and 4 generic.",
        "nsw nuw": "A promise that the result does not overflow as signed (nsw) or unsigned (nuw).",
        "inbounds": "A promise that the address stays within its object.",
        "contract": "The operation may be fused with a neighbour, and so lose its rounding.",
        "align": "A promise that the address is a multiple of this many bytes.",
        "poison undef": "A value on which nothing may depend.",
        "ptr": "A pointer, here of 64 bits.",
        "i1 i8 i16 i32 i64": "An integer of that many bits. Operations, not types, have signs.",
        "half float double": "A float of 16, 32 or 64 bits.",
    },
)


_ACROSS = {
    "REDUCE": "all lanes that are running",
    "SCAN": "the running lanes up to this one",
    "PRESCAN": "the running lanes before this one",
}
_COMPARISONS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_MEANINGS = {
    "MOV": "Copies a. When the code leaves SSA form, these take the place of phis.",
    "ABS": "The magnitude of a.",
    "SQR": "The square root of a.",
    "RSQ": "1 over the square root of a.",
    "RCP": "1 / a.",
    "SIN": "The hardware's sine of a.",
    "COS": "The hardware's cosine of a.",
    "LOG": "The base-2 logarithm of a.",
    "EXP": "2 to the power of a.",
    "RNDD": "Rounds a down.",
    "RNDE": "Rounds a to the nearest integer, ties to even.",
    "RNDU": "Rounds a up.",
    "RNDZ": "Rounds a toward zero.",
    "BFREV": "Reverses the bits of a.",
    "CBIT": "Counts the set bits of a.",
    "FBL": "The position of the lowest set bit of a.",
    "LZD": "Counts the leading zeros of a.",
    "ADD": "a + b. With the type ptr, it moves a pointer within its buffer.",
    "SUB": "a - b. Gen has no subtraction, so it becomes an addition with a negated source.",
    "MUL": "a * b.",
    "DIV": "a / b. Integers are truncated.",
    "REM": "The remainder of a / b, with the sign of a.",
    "POW": "The hardware's a to the power of b.",
    "MIN": "The smaller of a and b. A NaN gives the other source.",
    "MAX": "The larger of a and b. A NaN gives the other source.",
    "ADDSAT": "a + b, clamped to the type's range.",
    "SUBSAT": "a - b, clamped to the type's range.",
    "MUL_HI": "The high half of the full product a * b.",
    "SHL": "Shifts a left by b.",
    "SHR": "Shifts a right by b, filling with zeros.",
    "ASR": "Shifts a right by b, filling with its sign.",
    "AND": "a & b.",
    "OR": "a | b.",
    "XOR": "a ^ b.",
    **{
        name: f"The bool a {sign} b. The type is that of the sources. With a NaN, only NE is true."
        for name, sign in _COMPARISONS.items()
    },
    "SEL": "a ? b : c, without a branch.",
    "MAD": "a * b + c, rounded once. Gen's mad takes the addend first.",
    "CVT": "Converts a. The result's type is written first, then the source's.",
    "SAT_CVT": "Converts a, clamped to an integer type's range or to [0, 1]. A NaN gives 0.",
    "BITCAST": "Splits a register into several, or joins several, with the low part first.",
    "LOADI": "The address of a segment of constant data.",
    "SIMD_ID": "The lane's own number within its thread.",
    "SIMD_SIZE": "The number of lanes in a thread.",
    "SIMD_SHUFFLE": "The value that a has in lane b.",
    **{
        f"{kind}_{operation}": f"The {result} of a over {lanes}."
        for kind, lanes in _ACROSS.items()
        for operation, result in (("ADD", "sum"), ("MIN", "minimum"), ("MAX", "maximum"))
    },
    "LOAD": "Reads memory into the registers in braces. The address follows them.",
    "STORE": "Writes the values in braces to memory. The address comes before them.",
    "ATOMIC": "Changes a value in memory in one indivisible step, and gives the old one.",
    "SYNC": "A barrier for the work-group, a memory fence, or both.",
    "SAMPLE": "Reads an image through a sampler, at the float coordinates in parentheses. The "
    "results in braces are the first of R, G, B and A.",
    "TEXEL_LOAD": "Reads the texel at the integer coordinates in parentheses. Outside the image, "
    "it gives the border colour.",
    "TEXEL_STORE": "Writes the R, G, B and A in braces to the texel at the coordinates.",
    "MEDIA_LOAD": "Reads a rectangle of an image's bytes. Each result is a row, of which each lane "
    "gets one element. x counts bytes.",
    "MEDIA_STORE": "Writes a rectangle of an image's bytes. Each value in braces is a row, to "
    "which each lane gives one element. x counts bytes.",
    "PHI": "Takes the value that is paired with the block from which the lane came.",
    "BRA": "Ends a block. With a condition in <>, lanes where it holds go to the first label, and "
    "the others to the second.",
    "RET": "Ends the work-item.",
}
_ORDER = ("Order", "the opcode and its type, the result, then the sources a, b and c")
_OWN_FORMS = (
    "LOAD",
    "STORE",
    "ATOMIC",
    "SYNC",
    *(opcode.name for opcode in IMAGE_READS | IMAGE_WRITES),
    "PHI",
    "BRA",
    "RET",
    "LOADI",
    "SIMD_ID",
    "SIMD_SIZE",
)


def gbe_opcode_topic(opcode: Opcode) -> Topic:
    facts = [] if opcode.name in _OWN_FORMS else [_ORDER]
    return Topic(opcode.name, "GBE IR opcode", _MEANINGS[opcode.name], facts)


def _type_text(type: Type) -> str:
    if type in (Type.BOOL, Type.POINTER):
        return "True or false, in each lane." if type is Type.BOOL else "A 64-bit pointer."
    if type.is_signed:
        return f"An integer of {type.family} bits. It is signed, or its sign makes no difference."
    return f"{'A float' if type.is_float else 'An unsigned integer'} of {type.family} bits."


GBE_REGISTER = Topic(
    "%register",
    "GBE IR",
    "A virtual register. GBE IR is scalar: it describes one work-item, and a register holds one "
    "value for each lane.",
)
GBE = {
    **{opcode.name: gbe_opcode_topic(opcode) for opcode in Opcode},
    **{type.text: Topic(type.text, "GBE IR type", _type_text(type)) for type in Type},
    **glossary(
        "GBE IR",
        {
            "LABEL label": "A block: instructions that run from first to last, ending in a branch.",
            "fusable": "It may lose its rounding by becoming part of a mad.",
            "uniform": "Equal in all lanes, so it takes one element and is computed once.",
            "bti": "The binding table index: which buffer the offset counts in. With a register, "
            "each lane has its own, one of those in brackets.",
            "image": "An image, by the number of its parameter.",
            "sampler": "A sampler: the number of its parameter, or the modes of a constant.",
            "a64": "The address is a 64-bit pointer, not an offset into a known buffer.",
            "aligned": "The address is a multiple of 4, so up to four dwords can move at once.",
            "unaligned": "The address may be any byte's, and one value moves.",
            "block": "All lanes read the same address, so one block message serves the thread.",
            "volatile": "The access must happen, even if its result is not used.",
            "global constant local private": "The OpenCL address space.",
            "byte word dword qword": "A register's family, which is its size: 1, 2, 4 or 8 bytes.",
            "decl": "Declares registers of one family.",
            "decl_function": "Starts a kernel.",
            "decl_arg": "Declares a parameter. Buffers take binding table indexes in order.",
            "decl_input": "Declares a register that is already filled when the thread starts.",
            "form": "final: the code has left SSA form, and goes straight to selection.",
            "version": "The version of GBE IR's text format.",
        },
    ),
}
