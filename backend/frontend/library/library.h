// Shared by the files of the builtin library.

// Marks a definition that kernels can call. A scalar one also serves vectors, component by component.
#define BUILTIN __attribute__((overloadable, noinline))
#define HELPER static __attribute__((overloadable, always_inline))
