"""How much the compiler takes on. Each limit is far above any real kernel."""

MAX_SOURCE_BYTES = 4 << 20
MAX_PREPROCESSED_BYTES = 16 << 20
MAX_KERNEL_INSTRUCTIONS = 200_000  # of LLVM IR after inlining, and of GBE IR
MAX_CONSTANT_BYTES = 16 << 20
MAX_GLOBAL_BYTES = 64 << 20  # of a program's variables
MAX_PRIVATE_BYTES = 256 << 10  # for each work-item
MAX_ARGUMENT_BYTES = 2 << 10  # they must leave room in the 4 KiB register file

MAX_SPIRV_BYTES = 16 << 20
MAX_SPIRV_NESTING = 64  # of types, and of constants
MAX_SPIRV_MEMBERS = 100_000  # of a struct, with those of the structs in it
MAX_SPIRV_DECORATIONS = 64  # of one id
MAX_SPIRV_TYPE_BYTES = 1 << 30
MAX_SPIRV_VALUE_BYTES = 16 << 10  # of what is loaded, stored or passed as a whole
MAX_SPIRV_LLVM_BYTES = 64 << 20  # the text that it is translated to

PREPROCESSOR_SECONDS = 4
CLANG_SECONDS = 60
CLANG_MEMORY_BYTES = 2 << 30
