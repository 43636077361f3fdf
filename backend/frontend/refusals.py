"""What clang takes for a mistake, but is a feature that we lack or that needs a later version."""

import re
from typing import NamedTuple

from backend.base.errors import Error, Location, UnsupportedError
from backend.frontend.options import BuildOptions


class _Missing(NamedTuple):
    verdict: str
    names: str  # a pattern for all of its identifiers


_UNSUPPORTED = (
    _Missing(
        "pipes are",
        r"pipe|reserve_id_t|is_valid_reserve_id|CLK_NULL_RESERVE_ID|get_pipe_(num|max)_packets"
        r"|(read|write)_pipe|((work|sub)_group_)?(reserve|commit)_(read|write)_pipe",
    ),
    _Missing(
        "device enqueue is",
        r"enqueue_(kernel|marker)|get_default_queue|ndrange_(t|[123]D)|queue_t|clk_event_t"
        r"|(retain|release|is_valid|create_user)_event|set_user_event_status"
        r"|capture_event_profiling_info|clk_profiling_info|kernel_enqueue_flags_t"
        r"|get_kernel_\w*(work_group|sub_group)\w*|CL_(COMPLETE|RUNNING|SUBMITTED|QUEUED)"
        r"|CLK_(ENQUEUE_\w+|NULL_(QUEUE|EVENT)|SUCCESS|INVALID_\w+|DEVICE_QUEUE_FULL"
        r"|EVENT_ALLOCATION_FAILURE|OUT_OF_RESOURCES|PROFILING_\w+)",
    ),
    _Missing("matrix multiplication is", r"intel_sub_group_\w+_matrix_mad_k\d+"),
    _Missing("cl_intel_media_block_io is", r"intel_sub_group_media_block_\w+"),
    _Missing("cl_intel_subgroup_2d_block_io is", r"intel_sub_group_2d_block_\w+"),
    _Missing("cl_intel_subgroup_buffer_prefetch is", r"intel_sub_group_block_prefetch\w*"),
    _Missing("cl_intel_bfloat16_conversions is", r"intel_convert_\w*bfloat16\w+"),
    _Missing("cl_intel_split_work_group_barrier is", r"intel_work_group_barrier_(arrive|wait)"),
    _Missing("motion estimation is", r"intel_(sub_group_avc|work_group_vme)_\w+|CLK_AVC_\w+"),
    _Missing("cl_khr_subgroup_named_barrier is", r"named_barrier_init|NamedBarrier_t"),
    _Missing("cl_khr_kernel_clock is", r"clock_read_\w*(device|group)"),
    _Missing("cl_khr_extended_async_copies is", r"async_work_group_copy_[23]D[23]D"),
    _Missing("cl_khr_async_work_group_copy_fence is", r"async_work_group_copy_fence"),
    _Missing(
        "cl_khr_work_group_uniform_arithmetic is",
        r"work_group_(reduce|scan_(in|ex)clusive)_(mul|(logical_)?(and|x?or))",
    ),
    _Missing("mipmaps are", r"get_image_num_mip_levels"),
    _Missing("multi-sample images are", r"image2d_\w*msaa\w*_t|get_image_num_samples"),
    _Missing("atomics on halves are", r"atomic_half"),
    _Missing("the builtins inside Intel's compiler are", r"__builtin_(IB|spirv)_\w+"),
)
_SINCE_2_0 = re.compile(
    r"generic|__generic|to_(global|local|private)|get_fence|memory_(order|scope)\w*"
    r"|get_(enqueued_(local_size|num_sub_groups)|(global|local)_linear_id)"
    r"|work_group_(barrier|any|all|broadcast|(reduce|scan_(in|ex)clusive)_(add|min|max))"
    r"|atomic_(init|work_item_fence|flag|float|double|u?(int|long|intptr_t)|size_t|ptrdiff_t)"
    r"|atomic_(load|store|exchange|compare_exchange_(strong|weak)|flag_(test_and_set|clear)"
    r"|fetch_(add|sub|or|xor|and|min|max))(_explicit)?|ATOMIC_(VAR|FLAG)_INIT"
)
_UNKNOWN = re.compile(
    r"(?:undeclared identifier|unknown type name|unknown builtin|does not support the) '(\w+)'"
)
_DOUBLES = re.compile(
    r"requires cl_khr_fp64|(undeclared identifier|unknown type name) '(\w+_)?double\d*(_rt.)?'"
)
# clang takes an unknown type among parameters for a name, and complains of what follows it.
_DECLARATION = re.compile(r"\b(pipe(?=\s+\w+\s+\w)|image2d_\w*msaa\w*_t(?=\s+\w))")
_PROSE = re.compile(r'//.*|/\*.*?(\*/|$)|"[^"]*"')
_TEXEL_CALL = re.compile(r"no matching function for call to '((?:read|write)_image\w+)'")
_INNER_GROUP = re.compile(r"\([^()]*\)")
_TEXEL_ARGUMENTS = 3  # at most, without a level of detail
_VARIABLES = re.compile(
    r"variable must reside in constant|function scope cannot be declared static"
)
_TO_PLAIN_POINTER = re.compile(
    r"(?=.*changes address space of pointer)(?=.*'(const |volatile )*__private [^']*\*)"
)
_ADVICE = "build with -cl-std=CL2.0 or -cl-std=CL3.0"


def unsupported_feature(name: str) -> str | None:
    """The words that refuse the feature that this identifier belongs to."""
    verdicts = (each.verdict for each in _UNSUPPORTED if re.fullmatch(each.names, name))
    return next((f"{verdict} not supported" for verdict in verdicts), None)


def error_for(message: str, location: Location, detail: str, options: BuildOptions | None) -> Error:
    """For clang's first error. The detail starts with the line of source."""
    unknown = _UNKNOWN.search(message)
    name = unknown[1] if unknown else ""
    line = _PROSE.sub("", detail.partition("\n")[0])
    if declared := _DECLARATION.search(line):
        name = declared[1]
    if refusal := unsupported_feature(name):
        return UnsupportedError(f"{refusal}: the source uses {name}", location, _excerpt(detail))
    if message.startswith("blocks support disabled"):
        return UnsupportedError("blocks are not supported", location, _excerpt(detail))
    if (call := _TEXEL_CALL.match(message)) and _count_arguments(line, call[1]) > _TEXEL_ARGUMENTS:
        message += "; only mipmaps take so many arguments, and they are not supported"
    target = options.target if options else None
    if target and not target.has_doubles and _DOUBLES.search(message):
        return UnsupportedError(target.refusal_of_doubles, location, _excerpt(detail))
    if not (options and options.standard.startswith("CL1.")):
        return Error(message, location, detail)
    if _SINCE_2_0.fullmatch(name):
        return Error(f"{name} needs OpenCL C 2.0: {_ADVICE}", location, _excerpt(detail))
    if message.startswith("access qualifier 'read_write' cannot be used"):
        return Error(
            f"a read_write image needs OpenCL C 2.0: {_ADVICE}", location, _excerpt(detail)
        )
    if _VARIABLES.search(message):
        message += f"; for a variable in global memory, {_ADVICE}"
    elif _TO_PLAIN_POINTER.match(message):
        message += f"; for generic pointers, {_ADVICE}"
    return Error(message, location, detail)


def _count_arguments(line: str, function: str) -> int:
    """Of the first call on the line, as far as the line has them."""
    arguments = line.partition(function)[2].partition("(")[2]
    while _INNER_GROUP.search(arguments):
        arguments = _INNER_GROUP.sub("", arguments)
    return re.split(r"[()]", arguments)[0].count(",") + 1


def _excerpt(detail: str) -> str:
    """The line and its caret, without clang's guesses at a spelling and the errors that follow."""
    return "\n".join(detail.split("\n")[:2])
