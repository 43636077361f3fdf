"""Kernels for the app's tests."""

COLLATZ = """\
kernel void collatz(global uint *out)
{
    uint n = get_global_id(0) + 1;
    uint steps = 0;
    while (n != 1) {
        n = n & 1 ? 3 * n + 1 : n / 2;
        steps++;
    }
    out[get_global_id(0)] = steps;
}
"""

ROTATE = """\
kernel void rotate_left(global int *out)
{
    local int shared[32];
    int id = get_local_id(0);
    shared[id] = id * 10;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = shared[(id + 1) % 32];
}
"""

RACE = """\
kernel void race(global int *out)
{
    int id = get_global_id(0);
    out[id / 2] = id;
}
"""

UNSET = """\
kernel void unset(global int *out)
{
    int id = get_global_id(0), value;
    if (id < 5)
        value = 1;
    out[id] = value;
}
"""

THIRDS = """\
kernel void thirds(global double *out)
{
    double third = get_global_id(0) / 3.0;
    out[get_global_id(0)] = third;
}
"""

GRADIENT = """\
kernel void gradient(global int *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    out[y * get_global_size(0) + x] = x;
}
"""

CHATTY = """\
kernel void chatty(global int *out)
{
    int id = get_global_id(0), table[4];
    for (int i = 0; i < 4; i++)
        table[(i + out[id]) & 3] = 70 + i;
    printf("[b]item %d\\n", id);
    out[id] = table[id & 3];
}
"""

SUMS = """\
add (8) r2.0<1>:d r4.0<8;8,1>:d r5.0<8;8,1>:d
mul (8) r3.0<1>:d r2.0<8;8,1>:d 2:w
cmp (8) (gt)f0.0 null<1>:d r3.0<8;8,1>:d 25:d
(f0.0) mov (8) r6.0<1>:d r3.0<8;8,1>:d
mov (8) r7.0<1>:d 99:d
"""


PRODUCT = """\
kernel void k(global float *a, global float *b)
{
    size_t i = get_global_id(0);
    float product = a[i] * b[i];
    a[i] = product - 1.5f;
}
"""


def collatz(n):
    """Each value that the loop's body starts with."""
    return [] if n == 1 else [n, *collatz(3 * n + 1 if n & 1 else n // 2)]


WAITS = """\
// gbetui listing 3
// target name=xe-hpg

send.ugm (8) r20 r4 null:0 0x0 0x04100580 {$3}
add (8) r10.0<1>:d r2.0<1;1,0>:d 1:w
mov (8) r4.0<1>:d 0:w {$3.src}
mov (8) r12.0<1>:f 1.0:f
sync.nop null {$3.dst}
mul (8) r11.0<1>:f r20.0<1;1,0>:f r10.0<1;1,0>:f {I@2}
"""

TRANSPOSE = """\
__attribute__((reqd_work_group_size(16, 16, 1)))
kernel void transpose(global const float *in, global float *out)
{
    local float tile[16][16];
    int n = get_global_size(0), x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * n + top + x] = tile[x][y];
}
"""
