"""Kernels with one fault each, and their neighbours with none. All take the same launch."""

from typing import NamedTuple

import numpy as np

GLOBAL_SIZE, LOCAL_SIZE = 64, 32


class Case(NamedTuple):
    """The body starts on line 3. `oclgrind` is its verdict, where that is not ours."""

    body: str
    rule: str = ""
    message: str = ""
    before: str = ""  # on line 1
    oclgrind: str | None = None

    @property
    def source(self):
        return (
            f"{self.before} kernel void k(global int *o, global const int *a, int n) {{\n"
            "int i = get_global_id(0), l = get_local_id(0);\n"
            f"{self.body}\n}}\n"
        )


def arguments():
    return np.zeros(GLOBAL_SIZE, np.int32), np.arange(GLOBAL_SIZE, dtype=np.int32), np.int32(8)


BOUNDS, BARRIER, RACE, UNSET = "out-of-bounds", "barrier-divergence", "data-race", "uninitialized"
LOCAL, GLOBAL = "barrier(CLK_LOCAL_MEM_FENCE);", "barrier(CLK_GLOBAL_MEM_FENCE);"
GIVES_UP = "Oclgrind stops with an error of its own"
PADDED = "typedef struct { char c; int v; } S;"
COPY = "async-copy"
PAIR = "typedef struct { int x[2], y[2]; } P;"
COPY_IN = "event_t e = async_work_group_copy(t, a + i - l, 32, 0);"
COPY_OUT = "event_t e = async_work_group_copy(o + i - l, t, 32, 0);"
WAIT = "wait_group_events(1, &e);"
SILENT = ""  # as Oclgrind's verdict

FAULTY = {
    "write past the end": Case(
        "o[i + 1] = i;", BOUNDS, "write to o[64], 64 elements, work-item 63, line 3"
    ),
    "read before the start": Case(
        "o[i] = a[i - 1];", BOUNDS, "read of a[-1], 64 elements, work-item 0, line 3"
    ),
    "one lane's uniform write": Case(
        "if (i == 7) o[n * 8] = 1;", BOUNDS, "write to o[64], 64 elements, work-item 7, line 3"
    ),
    "an index that wraps in 32 bits": Case(
        "o[i] = a[i + ((long)n << 27)];",
        BOUNDS,
        "read of a[1073741824], 64 elements, work-item 0, line 3",
    ),
    "a read that nothing uses": Case(
        "int t = a[i + n];\no[i] = 1;", BOUNDS, "read of a[64], 64 elements, work-item 56, line 3"
    ),
    "private overrun": Case(
        "int t[8], u[8];\nfor (int j = 0; j < 8; j++) u[j] = j;\n"
        "for (int j = 0; j <= n; j++) t[j] = j;\no[i] = t[i & 7] + u[i & 7];",
        BOUNDS,
        "write to t[8], 8 elements, work-item 0, line 5",
    ),
    "private overrun by a constant": Case(
        "int t[4] = {i, 1, 2, 3};\no[i] = t[4];",
        BOUNDS,
        "read of t[4], 4 elements, work-item 0, line 4",
    ),
    "private overrun in a function": Case(
        "int t[4] = {0};\no[i] = at(t, l);",
        BOUNDS,
        "read of t[4], 4 elements, work-item 4, line 1",
        before="int at(int *p, int j) { return p[j]; }",
    ),
    "from one local array into the next": Case(
        f"local int t[4][8], u[32];\nt[l / 8][l % 8] = u[l] = l; {LOCAL}\n"
        "o[i] = t[l / 8 + 1][l % 8] + u[l];",
        BOUNDS,
        "read of t[4][0], 32 elements, work-item 24, line 5",
    ),
    "constant overrun": Case(
        "o[i] = p[l % 5] + q[l % 4];",
        BOUNDS,
        "read of p[4], 4 elements, work-item 4, line 3",
        before="constant int p[] = {1, 2, 3, 4}, q[] = {5, 6, 7, 8};",
    ),
    "a barrier under a condition": Case(
        f"if (l < 5)\n{LOCAL}\no[i] = 1;",
        BARRIER,
        "work-item 5 does not reach this barrier with the rest of its group, line 4",
    ),
    "a thread that leaves early": Case(
        f"if (l >= 16) return;\n{LOCAL}\no[i] = 1;",
        BARRIER,
        "work-item 16 ends while its group waits at this barrier, line 4",
    ),
    "two barriers that the optimiser could merge": Case(
        f"if (l < 16) {{ o[i] = 1; {LOCAL} }}\nelse {{ o[i] = 2; {LOCAL} }}",
        BARRIER,
        "work-item 16 reaches another barrier while its group waits at this one, line 3",
    ),
    "lanes write one element": Case(
        "o[i / 2] = i;",
        RACE,
        "write to o[0], work-item 1, line 3, races with a write by work-item 0, line 3",
    ),
    "groups write one element": Case(
        "o[l] = i;",
        RACE,
        "write to o[0], work-item 32, line 3, races with a write by work-item 0 of another group, "
        "line 3",
    ),
    "a sum without atomics": Case(
        "o[0] += 1;",
        RACE,
        "write to o[0], work-item 0, line 3, races with a read by work-item 1, line 3",
    ),
    "a missing barrier within a thread": Case(
        "local int t[32];\nt[l] = i;\no[i] = t[l ^ 1];",
        RACE,
        "read of t[1], work-item 0, line 5, races with a write by work-item 1, line 4",
    ),
    "a missing barrier between threads": Case(
        "local int t[32];\nt[l] = i;\no[i] = t[31 - l];",
        RACE,
        "write to t[16], work-item 16, line 4, races with a read by work-item 15, line 5",
    ),
    "a missing barrier before a tile is reused": Case(
        f"local int t[32]; int s = 0;\nfor (int j = 0; j < n; j++) {{\nt[l] = i + j; {LOCAL}\n"
        "s += t[31 - l]; }\no[i] = s;",
        RACE,
        "read of t[31], work-item 0, line 6, races with a write by work-item 31, line 5",
    ),
    "a barrier with the wrong fence": Case(
        f"o[i] = i; {LOCAL}\nif (o[i ^ 16] < 0) o[i] = 0;",
        RACE,
        "read of o[0], work-item 16, line 4, races with a write by work-item 0, line 3",
    ),
    "a counter that one group clears": Case(
        f"if (i == 0) o[0] = 0; {GLOBAL}\natomic_inc(o);",
        RACE,
        "atomic on o[0], work-item 48, line 4, races with a write by work-item 0 of another group, "
        "line 3",
    ),
    "a byte of another's dword": Case(
        "o[i] = i;\nif (i == 3) ((global char *)o)[9] = 7;",
        RACE,
        "write to o[2], work-item 3, line 4, races with a write by work-item 2, line 3",
    ),
    "an unset scalar": Case(
        "int x;\nif (i < n) x = 1;\no[i] = x;",
        UNSET,
        "the value written to o[8] depends on x, which is not set, work-item 8, line 5",
    ),
    "an unset sum": Case(
        "float sum;\nfor (int j = 0; j < n; j++) sum += a[j];\no[i] = sum;\nif (sum > 2) o[i]++;",
        UNSET,
        "the value written to o[0] depends on sum, which is not set, work-item 0, line 5",
    ),
    "an unset condition": Case(
        "bool go;\nif (go) o[i] = 1;",
        UNSET,
        "a branch depends on go, which is not set, work-item 0, line 4",
    ),
    "an unset index": Case(
        "int j;\no[i] = a[j];",
        UNSET,
        "an address depends on j, which is not set, work-item 0, line 4",
    ),
    "an unset element": Case(
        "int t[8];\nfor (int j = 0; j < n - 1; j++) t[j] = j;\no[i] = t[i & 7];",
        UNSET,
        "the value written to o[7] depends on t[7], which is not set, work-item 7, line 5",
    ),
    "an unset component": Case(
        "int2 v; v.x = i;\no[i] = v.x + v.y;",
        UNSET,
        "the value written to o[0] depends on v, which is not set, work-item 0, line 4",
    ),
    "unset local memory": Case(
        f"local int t[32];\nif (l < 30) t[l] = l; {LOCAL}\no[i] = t[31 - l];",
        UNSET,
        "the value written to o[0] depends on t[31], which is not set, work-item 0, line 5",
    ),
    "an unset local counter": Case(
        f"local int c;\natomic_inc(&c); {LOCAL}\no[i] = c;",
        UNSET,
        "the value written to o[16] depends on c, which is not set, work-item 16, line 5",
    ),
    "an unset value is printed": Case(
        'int x;\nif (i == 2) printf("%d\\n", x);',
        UNSET,
        "a printed value depends on x, which is not set, work-item 2, line 4",
    ),
    "a variable that was set in the round before": Case(
        "for (int j = 0; j < n; j++) {\nint x;\nif (j != 3) x = j;\no[i] += x; }",
        UNSET,
        "the value written to o[0] depends on x, which is not set, work-item 0, line 6",
        oclgrind=SILENT,
    ),
    "an array that was set in the call before": Case(
        "for (int j = 0; j < 2; j++) o[i] = f(j);",
        UNSET,
        "the value written to o[0] depends on t[0], which is not set, work-item 0, line 3",
        before="int f(int j) { int t[2]; t[j] = 1; return t[0]; }",
    ),
    "an unset component through a builtin": Case(
        "float2 v; v.x = i;\no[i] = cos(v).y;",
        UNSET,
        "the value written to o[0] depends on v, which is not set, work-item 0, line 4",
    ),
    "an unset member through a cast": Case(
        "S s; s.c = 1;\nif (i == 2) *(global S *)o = s;",
        UNSET,
        "the value written to o[1] depends on s, which is not set, work-item 2, line 4",
        before=PADDED,
    ),
    "from one row into the next": Case(
        f"local int t[5][8];\nt[l / 8][l % 8] = t[4][l % 8] = 1; {LOCAL}\no[i] = t[1][l % 10];",
        BOUNDS,
        "index 8 is outside a row or member of 8 elements, in a read of t[2][0], work-item 18, "
        "line 5",
    ),
    "into the row before": Case(
        "int t[2][2] = {0};\nt[1][-(i == 5)] = 1;\no[i] = t[0][1];",
        BOUNDS,
        "index -1 is outside a row or member of 2 elements, in a write to t[0][1], work-item 5, "
        "line 4",
    ),
    "from one member into the next": Case(
        "P p = {0};\np.x[2] = i;\no[i] = p.y[0];",
        BOUNDS,
        "index 2 is outside a row or member of 2 elements, in a write to p, work-item 0, line 4",
        before=PAIR,
    ),
    "out of a member in a buffer": Case(
        "o[i] = ((global const P *)a)[1].y[l % 3];",
        BOUNDS,
        "index 2 is outside a row or member of 2 elements, in a read of a[8], work-item 2, line 3",
        before=PAIR,
    ),
    "out of a row, and then of the array": Case(
        "int t[2][2] = {0};\no[i] = t[0][l];",
        BOUNDS,
        "index 2 is outside a row or member of 2 elements, in a read of t[1][0], work-item 2, "
        "line 4",
    ),
    "a barrier without the local fence": Case(
        f"local int t[32];\nt[l] = i; {GLOBAL}\no[i] = t[l ^ 1];",
        RACE,
        "read of t[17], work-item 16, line 5, races with a write by work-item 17, line 4",
    ),
    "a barrier whose flags are computed": Case(
        "local int t[32];\nt[l] = i; barrier(n / 4);\no[i] = t[l ^ 1];",
        RACE,
        "read of t[17], work-item 16, line 5, races with a write by work-item 17, line 4",
    ),
    "a fence in the place of a barrier": Case(
        "local int t[32];\nt[l] = i; mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n"
        "o[i] = t[l ^ 1];",
        RACE,
        "read of t[1], work-item 0, line 5, races with a write by work-item 1, line 4",
    ),
    "a fence that comes before the write": Case(
        f"mem_fence(CLK_GLOBAL_MEM_FENCE); o[i] = i; {LOCAL}\nif (o[i ^ 16] < 0) o[i] = 0;",
        RACE,
        "read of o[0], work-item 16, line 4, races with a write by work-item 0, line 3",
    ),
    "a write to a const buffer": Case(
        "int x = a[i ^ 1];\n((global int *)a)[i] = x;",
        RACE,
        "write to a[0], work-item 0, line 4, races with a read by work-item 1, line 3",
    ),
    "a read beside an exchange that succeeds": Case(
        "if (i < 8) atomic_cmpxchg(o, 3 - i, 9);\nif (i == 9) o[1] = o[0];",
        RACE,
        "read of o[0], work-item 9, line 4, races with an atomic by work-item 3, line 3",
    ),
    "a read before the wait": Case(
        f"local int t[32]; {COPY_IN}\no[i] = t[l];\n{WAIT}",
        RACE,
        "read of t[0], work-item 0, line 4, races with a write by an asynchronous copy, line 3",
    ),
    "a barrier in the place of the wait": Case(
        f"local int t[32]; {COPY_IN} {LOCAL}\no[i] = t[l]; {LOCAL}\n{WAIT}",
        RACE,
        "read of t[16], work-item 16, line 4, races with a write by an asynchronous copy, line 3",
        oclgrind=SILENT,
    ),
    "a wait for the other copy": Case(
        f"local int t[32], u[32]; {COPY_IN}\nevent_t f = async_work_group_copy(u, a, 32, 0);\n"
        f"{WAIT} o[i] = t[l] + u[l]; wait_group_events(1, &f);",
        RACE,
        "read of u[16], work-item 16, line 5, races with a write by an asynchronous copy, line 4",
    ),
    "no barrier before a copy": Case(
        f"local int t[32]; t[l] = i;\n{COPY_OUT} {WAIT}",
        RACE,
        "read of t[0] by an asynchronous copy, work-item 0, line 4, races with a write by "
        "work-item 0, line 3",
    ),
    "a write to what is being copied": Case(
        f"local int t[32]; t[l] = i; {LOCAL}\n{COPY_OUT}\nt[l] = 0; {WAIT}",
        RACE,
        "write to t[16], work-item 16, line 5, races with a read by an asynchronous copy, line 4",
    ),
    "a copy with no wait": Case(
        f"local int t[32];\n{COPY_IN}\no[i] = t[l];",
        COPY,
        "the group of work-item 0 ends without waiting for this copy, line 4",
    ),
    "a wait for no copy": Case(
        f"event_t e = 0;\n{WAIT}",
        COPY,
        "work-item 16 passes an event that no asynchronous copy has returned, line 4",
    ),
    "a copy from each work-item's own address": Case(
        f"local int t[32];\nevent_t e = async_work_group_copy(t, a + l, 8, 0);\n{WAIT}o[i] = t[l];",
        BARRIER,
        "work-item 1 gives this copy or wait other arguments than the rest of its group, line 4",
    ),
    "a copy whose length differs between threads": Case(
        f"local int t[32];\nevent_t e = async_work_group_copy(t, a, 8 + l / 16, 0);\n{WAIT}",
        BARRIER,
        "work-item 16 gives this copy or wait other arguments than the rest of its group, line 4",
    ),
    "a copy by one work-item": Case(
        f"local int t[32]; event_t e = 0;\nif (!l) e = async_work_group_copy(t, a, 32, 0);\n{WAIT}",
        BARRIER,
        "work-item 1 and the rest of its group do not all reach this copy or wait, line 4",
    ),
}

CLEAN = {
    "an exchange through a barrier": Case(f"local int t[32]; t[l] = i; {LOCAL} o[i] = t[31 - l];"),
    "an exchange through global memory": Case(
        f"o[i] = i; {GLOBAL} int t = o[i ^ 17]; {GLOBAL} o[i] = t;"
    ),
    "one value from all": Case("if (a[i] > 3) o[0] = 1;"),
    "each its own byte": Case("((global char *)o)[i] = i; ((global short *)o)[64 + i] = i;"),
    "one lane's uniform update": Case("o[i] = 1; if (i == 21) o[21] += n;"),
    "a broadcast": Case(f"local int x; if (l == 19) x = i; {LOCAL} o[i] = x;"),
    "atomics": Case(
        f"local int c; if (!l) c = 0; {LOCAL} atomic_add(&c, l); {LOCAL} if (!l) atomic_max(o, c);"
    ),
    "64-bit local atomics": Case(
        f"local long c; if (!l) c = 0; {LOCAL} atom_add(&c, (long)l); {LOCAL} o[i] = c;",
        before='_Pragma("OPENCL EXTENSION cl_khr_int64_base_atomics : enable")',
    ),
    "an asynchronous copy": Case(
        "local int t[32]; event_t e = async_work_group_copy(t, a + i - l, 32, 0);"
        "wait_group_events(1, &e); o[i] = t[31 - l];"
    ),
    "two tiles that are copied in turn": Case(
        "local int t[2][32]; event_t e = async_work_group_copy(t[0], a, 32, 0);"
        f"for (int j = 0; j < 300; j++) {{ {WAIT}"
        "e = async_work_group_copy(t[~j & 1], a + j % 32, 32, 0); o[i] += t[j & 1][31 - l];"
        f"{LOCAL} }} {WAIT}"
    ),
    "copies that share an event": Case(
        f"local int t[32]; t[l] = i; {LOCAL} event_t e = 0; for (int j = 0; j < 4; j++)"
        f"e = async_work_group_strided_copy(o + i - l + j, t + 8 * j, 8, 4, e); {WAIT} o[i]++;",
        oclgrind=UNSET,
    ),
    "a wait for a list of events": Case(
        "local int t[32]; event_t e[2]; for (int j = 0; j < 2; j++)"
        "e[j] = async_work_group_copy(t + 16 * j, a, 16, 0);"
        "wait_group_events(2, e); o[i] = t[31 - l];"
    ),
    "a fence, then a barrier": Case(
        f"local int t[32]; t[l] = i; mem_fence(CLK_LOCAL_MEM_FENCE); {GLOBAL} o[i] = t[31 - l];",
        oclgrind=RACE,
    ),
    "a read beside exchanges that fail": Case(
        "if (i < 8 && atomic_cmpxchg(o, 0, i + 1) == 0) o[1] = o[0];"
    ),
    "rows as one array": Case(
        "int t[2][4] = {0}, *p = t[0], *end = &t[1][4]; p[l % 8] = 1;"
        "o[i] = (&t[0][0])[l % 8] + end[-1];",
    ),
    "a member of no length": Case(
        "o[i] = ((global const V *)a)->rest[l];",
        before="typedef struct { int count, rest[]; } V;",
        oclgrind=BOUNDS,
    ),
    "half a vector through builtins": Case(
        "float4 v; v.xy = i; long2 w; w.x = i; o[i] = cos(v).y + pow(v, v).x + fmod(v, 3).x"
        "+ (w / (w + 1)).x + (w % 7).x + convert_float2_rtz(w).x + convert_int4_sat(v).x;",
        oclgrind=UNSET,
    ),
    "padding through a cast": Case(
        "S s; s.c = 1; s.v = i; if (i < 32) ((global S *)o)[i] = s;", before=PADDED
    ),
    "set in every round": Case(
        "int s = 0; for (int j = 0; j < n; j++) { int x, t[2] = {j}; x = f(j); s += x + t[1]; }"
        "o[i] = s;",
        before="int f(int j) { int *p = &j; return *p; }",
    ),
    "set on every path": Case("int x; if (i & 1) x = 1; else x = 2; o[i] = x;"),
    "used only where set": Case("int x; if (i < n) x = i; o[i] = i < n && x > 2 ? x : 0;"),
    "copied but not used": Case("int x, y = x, t[2]; t[0] = y; t[1] = i; o[i] = t[n / 8];"),
    "half a vector": Case("uchar4 v; v.x = i; v.z = 2; uchar4 w = v + v; o[i] = w.x + w.z;"),
    "masked off": Case(
        "union { int w; char c; } u; u.c = i; o[i] = (u.w & 255) + (u.w << 24);", oclgrind=UNSET
    ),
    "a struct with padding": Case(
        "S s, t; s.c = 1; s.v = i; t = s; o[i] = t.c + t.v;", before=PADDED
    ),
    "a pointer past the end": Case(
        "int t[4] = {1, 2, 3, i}, s = 0; for (int *p = t; p != t + 4; p++) s += *p; o[i] = s;"
    ),
    "one of two arrays": Case("int t[2] = {1, 2}, u[9] = {3}; o[i] = (i & 1 ? t + 1 : u + 8)[0];"),
    "the library": Case(
        "float c, s = sincos(i * 1e6f, &c); o[i] = pow(s, c) + (long)i / (n + i);",
        oclgrind=GIVES_UP,
    ),
    "printf": Case('if (i < 2) printf("%s %v2hhd %f\\n", i ? "a" : "b", (char2)(1, i), 0.5f);'),
}
