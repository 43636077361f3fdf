// cl_khr_extended_bit_ops. A count of 0 gives no bits, and an offset may then be past the last one.
// Types: char uchar short ushort int uint long ulong

#include "library.h"

#define REVERSED(bits) __builtin_bitreverse##bits
#define REVERSE(bits) REVERSED(bits)

HELPER word low_bits(uint count) { return count ? (word)-1 >> (BITS - count) : 0; }

BUILTIN T bitfield_insert(T base, T insert, uint offset, uint count) {
    word mask = low_bits(count) << offset;
    return (base & ~mask) | ((word)insert << offset & mask);
}

BUILTIN word bitfield_extract_unsigned(T base, uint offset, uint count) {
    return (word)base >> offset & low_bits(count);
}

BUILTIN signed_word bitfield_extract_signed(T base, uint offset, uint count) {
    signed_word at_top = (word)base << (BITS - offset - count);
    return count ? at_top >> (BITS - count) : 0;
}

BUILTIN T bit_reverse(T x) { return REVERSE(BITS)(x); }
