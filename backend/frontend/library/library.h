// Shared by the files of the builtin library.
//
// A file is compiled once for each type that kernels use it with. Its `Types:` line lists those it
// can serve, and it then sees the type as T, of BITS bits, with SIGNED 0 or 1. A definition on
// scalars also serves vectors, component by component. A file that says `Vector types:` instead
// takes whole vectors, and sees their length as WIDTH.

// Marks a definition that kernels can call.
#define BUILTIN __attribute__((overloadable, noinline))
#define HELPER static __attribute__((overloadable, always_inline))

// The integers of T's size.
#if BITS == 8
typedef uchar word;
typedef char signed_word;
#elif BITS == 16
typedef ushort word;
typedef short signed_word;
#elif BITS == 32
typedef uint word;
typedef int signed_word;
#else
typedef ulong word;
typedef long signed_word;
#endif

#ifdef WIDTH
#if WIDTH == 1
typedef T vector;
#else
typedef T vector __attribute__((ext_vector_type(WIDTH)));
#endif
#endif
