"""Programs of our own, compiled by Intel's compiler."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from backend.encode.binaries import read_binary
from backend.isa.targets import GEN9
from gbetui.document.opening import open_data
from tests.piglit.ocloc import output_in
from tests.tools import require_witness

ZEBIN = ("--format", "zebin")

PLAIN = """
typedef struct { int count; char tag; float weights[3]; long total; } Summary;

kernel void mix(global float4 *out, const global int *in, constant short *table,
                local double *tile, Summary summary, uchar shift, float3 bias, int idle)
{
    local int shared[10];
    int i = get_global_id(0), l = get_local_id(0);
    shared[l] = in[i] << shift;
    tile[l] = table[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[1] + (float)tile[2] + summary.weights[1] + summary.total + bias.y
           + get_num_groups(0) + get_work_dim();
}

__attribute__((reqd_work_group_size(8, 2, 1)))
kernel void recall(global int *values)
{
    int seen[600];
    for (int i = 0; i < values[0]; i++)
        seen[i] = i * i + get_local_id(0);
    values[2 + get_local_id(0)] = seen[values[1]];
}
"""

WITH_DATA = """
constant int squares[4] = {0, 1, 4, 9};
constant int *constant ends[2] = {&squares[1], &squares[3]};

kernel void report(global int *out)
{
    out[1] = *ends[out[0]];
    printf("%d found\\n", out[1]);
}
"""

WITH_GLOBALS = """
constant int squares[4] = {0, 1, 4, 9};
constant int *constant ends[2] = {&squares[1], &squares[3]};
global int counts[3] = {100, 200, 300};
global int *global current = &counts[2];

kernel void count(global int *out)
{
    counts[out[0]] += *ends[out[0]];
    out[1] = *current + counts[1];
    current = counts;
}
"""

TINY = "kernel void one(global int *out) { out[get_global_id(0)] = 1; }"


@cache
def compiled(source, *options, target=GEN9, device=None, newer=False):
    """`device` is for those that are no target's first, and for lists of devices."""
    command = [require_witness("ocloc", target, newer), "compile", "-q", "-file", "k.cl"]
    command += ["-device", device or target.ocloc_device]
    command += ["-output", "out", "-output_no_suffix", *options]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cl").write_text(source)
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)
        return output_in(folder)


def intel_executable(source, name, *options, target=GEN9, newer=False):
    data = compiled(source, *ZEBIN, *options, target=target, newer=newer)
    kernels = read_binary(data, "k.zebin")
    return next(kernel.executable for kernel in kernels if kernel.name == name)


def rebuilt_by_ocloc(ours):
    theirs = open_data(ours.path, ours.data, ours.settings._replace(compiler="ocloc"))
    if theirs.error:
        raise theirs.error
    return theirs
