// The asynchronous copies. Each work-item does its share at once, and the wait is a barrier.
// Vector types: char uchar short ushort int uint long ulong half float double

#include "library.h"

BUILTIN void __copy_as_group(vector *to, const vector *from, size_t count, size_t to_stride,
                             size_t from_stride) {
    uint group_size = get_local_size(0) * get_local_size(1) * get_local_size(2);
    // One end is local memory, so the count is small.
#pragma nounroll
    for (uint n = get_local_linear_id(); n < (uint)count; n += group_size)
        to[n * to_stride] = from[n * from_stride];
}
