"""Kernels for the tests of containers: one that uses every feature, and the samples."""

from dataclasses import replace
from functools import cache

from backend.isa.listing import parse_listing
from backend.isa.targets import GEN9

# Its code only names the data; the header is what matters.
FULL_LISTING = """\
// gbetui listing 1
// kernel name=every.thing simd=16 local_ids=true barrier=true local_memory=1500 \
scratch_memory=3000 private_memory=40 group_size=5,2,2
// parameter name=out kind=global type=float4* dtype=float32 components=4 size=16 alignment=16
// parameter name=no kind=constant type="struct pair*" size=12 alignment=4 read_only=true
// parameter name="gr\\u00f6\\u00dfe" kind=value type=uchar dtype=uint8 size=1 alignment=1
// parameter name=tile kind=local type=short* dtype=int16 size=2 alignment=2
// parameter name=pair kind=value type="struct pair" size=12 alignment=4
// parameter name=idle_tile kind=local type=long* dtype=int64 size=8 alignment=8
// parameter name=idle_buffer kind=global type=int* dtype=int32 size=4 alignment=4
// parameter name=idle_value kind=value type=int3 dtype=int32 components=3 size=16 alignment=16
// parameter name=wide_tile kind=local type=int4* dtype=int32 components=4 size=16 alignment=16
// payload kind=global_id_offset offset=0 size=12
// payload kind=local_size offset=12 size=12
// payload kind=buffer_address offset=24 size=8 parameter=0
// payload kind=enqueued_local_size offset=32 size=12
// payload kind=global_size offset=44 size=12
// payload kind=group_count offset=56 size=12
// payload kind=work_dimensions offset=68 size=4
// payload kind=arg_byvalue offset=72 size=1 parameter=2
// payload kind=local_offset offset=76 size=4 parameter=3
// payload kind=arg_byvalue offset=80 size=4 parameter=4
// payload kind=arg_byvalue offset=84 size=4 parameter=4 source_offset=8
// payload kind=private_base_stateless offset=88 size=8
// payload kind=buffer_offset offset=96 size=4 parameter=1
// payload kind=local_offset offset=100 size=4 parameter=8
// binding index=0 parameter=1
// binding index=1 parameter=0
// data segment=.data.const offset=0 \
bytes=000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f
// data segment=.data.const offset=32 bytes=0000000000000000
// data segment=.data.global offset=0 bytes=a1a2a3a4a5a6a7a8
// pointer segment=.data.const offset=32 target=.data.global addend=4 part=whole

    (W) mov (1) r10.0<1>:uq 0x0:uq/*@.data.const+8*/
    (W) mov (1) r11.0<1>:ud 0x0:ud/*@low .data.global+2*/
    (W) mov (1) r11.1<1>:ud 0x0:ud/*@high .data.global+2*/
    (W) jmpi L0050
    send (16) r14 r12 0xC 0x04205E00  // untyped read of a dword from no[] (buffer 0), 16 lanes
L0050:
    (W) mov (8) r127.0<1>:ud r0.0<8;8,1>:ud {Compacted}
    (W) send (8) null r127 0x27 0x02000010 {EOT}  // end of thread
"""


def full_kernel():
    return parse_listing(FULL_LISTING, "full.asm", GEN9)


def with_interface(executable, **changes):
    return replace(executable, interface=replace(executable.interface, **changes))


@cache
def compiled_sample(path, simd):
    """The executable of each of its kernels."""
    from backend.pipeline import CompileOptions, compile_source

    build = compile_source(path.read_text(), str(path), CompileOptions(GEN9, simd=simd))
    for error in (build.error, *(kernel.error for kernel in build.kernels.values())):
        if error:
            raise error
    executables = [kernel.allocated for kernel in build.kernels.values()]
    assert executables and all(each.interface.simd == simd for each in executables)
    return executables
