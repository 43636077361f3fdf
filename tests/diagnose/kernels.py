"""Kernels that Beignet's two pointer faults break."""

BUMP = """kernel void bump(global int *a, global int *b) {
    size_t i = get_global_id(0);
    *(i & 1 ? b + i : a + 2 * i) = 77; // [red]\x1b[31m
}
"""
PICK = """kernel void pick(global long *a, global long *b, global long *out) {
    size_t i = get_global_id(0);
    out[i] = (i & 1 ? a : b)[i];
}
"""
