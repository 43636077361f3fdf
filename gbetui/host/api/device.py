"""The platform and its one device. What they claim comes from the compiler's own tables."""

from functools import cache

from backend.abi.arguments import MAX_BUFFER_BYTES
from backend.abi.images import MAX_EXTENTS, max_extents
from backend.abi.printf import BUFFER_BYTES
from backend.abi.signature import ImageKind
from backend.base import limits
from backend.frontend.features import features_of
from backend.frontend.spirv.grammar import NEWEST_VERSION
from backend.isa.image_messages import MAX_SAMPLERS
from backend.isa.targets import Target
from backend.timing.devices import device_of
from gbetui.host.api.constants import SLOTS, ApiError, Status, require
from gbetui.host.api.entries import (
    Info,
    Reply,
    Uint,
    entry,
    handle,
    named_version,
    string,
    uints,
    ulongs,
    version,
)
from gbetui.host.api.host import Device, Host, Platform
from gbetui.host.arena import ALIGNMENT, capacity
from gbetui.host.link import WORD_BYTES

NAME = "gbetui"
QUEUE_PROPERTIES = 0b11  # out of order, and profiling
MAX_ALLOCATION = min(capacity() // 2, MAX_BUFFER_BYTES) // ALIGNMENT * ALIGNMENT

_INTEL = 0x8086
_DEFAULT_TYPE = 1 << 0
_GPU_TYPE = 1 << 2
_KNOWN_TYPES = (1 << 5) - 1
_ALL_TYPES = 0xFFFF_FFFF
_API_EXTENSIONS = ("cl_khr_icd", "cl_khr_il_program", "cl_khr_create_command_queue")
_EXTENSION_VERSIONS = {"cl_khr_integer_dot_product": (2, 0)}  # the others are 1.0
_EXTENSION_FUNCTIONS = {
    "clIcdGetPlatformIDsKHR": "clGetPlatformIDs",
    "clGetPlatformInfo": "clGetPlatformInfo",  # a loader asks for it in this way
    "clCreateProgramWithILKHR": "clCreateProgramWithIL",
    "clCreateCommandQueueWithPropertiesKHR": "clCreateCommandQueueWithProperties",
    "clGetKernelSubGroupInfoKHR": "clGetKernelSubGroupInfoKHR",
}
_VECTOR_WIDTHS = {"CHAR": 16, "SHORT": 8, "INT": 4, "LONG": 1, "FLOAT": 1, "HALF": 8}  # Intel's
_IEEE_FLOATS = 0b11_1111  # denormals, infinities, three rounding modes and fma
_ROUNDED_DIVIDE_SQRT = 1 << 7
# The bits of the atomic capabilities, beside those that every device has.
_ATOMIC_FEATURES = {
    "__opencl_c_atomic_order_acq_rel": 1 << 1,
    "__opencl_c_atomic_order_seq_cst": 1 << 2,
    "__opencl_c_atomic_scope_device": 1 << 5,
    "__opencl_c_atomic_scope_all_devices": 1 << 6,
}
_LEAST_ATOMICS = 1 << 0 | 1 << 4  # relaxed, in a work-group
_LEAST_FENCES = _LEAST_ATOMICS | 1 << 1 | 1 << 3  # also acquire and release, and a work-item
_FLOAT_ATOMIC_FEATURES = {
    "global_atomic_add": 1 << 1,
    "global_atomic_min_max": 1 << 2,
    "local_atomic_add": 1 << 17,
    "local_atomic_min_max": 1 << 18,
}


@entry("clGetPlatformIDs")
def platform_ids(host: Host, room: Uint, platforms: int, count: int) -> None:
    _give_one(host, host.platform, room, platforms, count)


@entry("clGetDeviceIDs")
def device_ids(host: Host, platform: int, type: int, room: Uint, devices: int, count: int) -> None:
    _check_platform(host, platform)
    _check_list(room, devices, count)
    host.link.write(count, uints(0))
    require_device_of_type(type)
    _give_one(host, host.device, room, devices, count)


def require_device_of_type(type: int) -> None:
    is_known = type and (type == _ALL_TYPES or not type & ~_KNOWN_TYPES)
    require(is_known, Status.INVALID_DEVICE_TYPE, f"{type:#x} is no type of device")
    if not type & (_DEFAULT_TYPE | _GPU_TYPE):
        raise ApiError(Status.DEVICE_NOT_FOUND)


def _check_platform(host: Host, platform: int) -> None:
    if platform:
        host.find(Platform, platform)


def _check_list(room: int, address: int, count_address: int) -> None:
    require(room or not address, Status.INVALID_VALUE, "the list has room for no entry")
    require(address or count_address, Status.INVALID_VALUE, "the list and the count are both NULL")


def _give_one(host: Host, only: Platform | Device, room: int, address: int, count: int) -> None:
    _check_list(room, address, count)
    host.link.write(address, handle(only))
    host.link.write(count, uints(1))


@entry("clRetainDevice", "clReleaseDevice", "clRetainDeviceEXT", "clReleaseDeviceEXT")
def keep_device(host: Host, device: Device) -> None:
    """Only a sub-device counts its references."""


@entry("clUnloadCompiler")
def unload_compiler(host: Host) -> None:
    """It is only a hint."""


@entry("clUnloadPlatformCompiler")
def unload_platform_compiler(host: Host, platform: Platform) -> None:
    """It is only a hint."""


@entry("clGetExtensionFunctionAddress", returns_value=True)
def function_address(host: Host, name: int) -> int:
    wanted = host.link.read_string(name).decode(errors="replace") if name else ""
    if wanted not in _EXTENSION_FUNCTIONS:
        return 0
    return host.link.read_words(host.table + WORD_BYTES * SLOTS[_EXTENSION_FUNCTIONS[wanted]], 1)[0]


@entry("clGetExtensionFunctionAddressForPlatform", returns_value=True)
def platform_function_address(host: Host, platform: Platform, name: int) -> int:
    return function_address(host, name)


@entry("clGetPlatformInfo")
def platform_info(host: Host, platform: int, query: Uint, reply: Reply) -> None:
    _check_platform(host, platform)
    info = {
        "PLATFORM_NAME": string(NAME),
        "PLATFORM_VENDOR": string(NAME),
        "PLATFORM_ICD_SUFFIX_KHR": string(NAME.upper()),
        "PLATFORM_HOST_TIMER_RESOLUTION": ulongs(0),
        **{f"PLATFORM_{name}": value for name, value in _common_info(host.target).items()},
    }
    reply.look_up(query, info, is_probe=True)


@entry("clGetDeviceInfo")
def device_info(host: Host, device: Device, query: Uint, reply: Reply) -> None:
    reply.look_up(query, _device_info(host), is_probe=True)


def _extensions(target: Target) -> list[str]:
    of_language = features_of(target, "CL3.0")
    is_listed = (each for each in of_language if each.startswith("cl_") and "_clang_" not in each)
    return [*is_listed, *_API_EXTENSIONS]


@cache
def _common_info(target: Target) -> Info:
    names = _extensions(target)
    versions = (named_version(name, *_EXTENSION_VERSIONS.get(name, (1, 0))) for name in names)
    return {
        "PROFILE": string("FULL_PROFILE"),
        "VERSION": string(f"OpenCL 3.0 {NAME}"),
        "NUMERIC_VERSION": version(3, 0),
        "EXTENSIONS": string(" ".join(names)),
        "EXTENSIONS_WITH_VERSION": b"".join(versions),
    }


@cache
def _device_info(host: Host) -> Info:
    target = host.target
    compiler = host.settings.compiler
    builder = "" if compiler == NAME else f", built by {compiler}"
    info = {
        **_common_info(target),
        "NAME": string(f"{NAME} simulator ({target.name}{builder})"),
        # Libraries choose their kernels by the vendor, and should choose those for Intel's GPUs.
        "VENDOR": string("Intel(R) Corporation"),
        "VENDOR_ID": uints(_INTEL),
        "TYPE": ulongs(_GPU_TYPE),
        "PLATFORM": handle(host.platform),
        "AVAILABLE": uints(True),
        "REFERENCE_COUNT": uints(1),
        "LATEST_CONFORMANCE_VERSION_PASSED": string("v0000-01-01-00"),  # none
        **_execution_info(target),
        **_memory_info(target),
        **_image_info(target),
        **_language_info(target),
        **_ABSENT_INFO,
    }
    return {"DRIVER_VERSION": _release} | {f"DEVICE_{name}": each for name, each in info.items()}


def _release() -> bytes:
    from importlib import metadata  # slow to import

    return string(metadata.version(NAME))


def _execution_info(target: Target) -> Info:
    group = target.max_work_group_size
    gpu = device_of(target)
    return {
        "MAX_COMPUTE_UNITS": uints(gpu.subslices * gpu.eus),
        "MAX_CLOCK_FREQUENCY": uints(gpu.megahertz),
        "MAX_WORK_ITEM_DIMENSIONS": uints(3),
        "MAX_WORK_GROUP_SIZE": ulongs(group),
        "MAX_WORK_ITEM_SIZES": ulongs(group, group, group),
        "PREFERRED_WORK_GROUP_SIZE_MULTIPLE": ulongs(target.compiled_widths[0]),
        "NON_UNIFORM_WORK_GROUP_SUPPORT": uints(True),
        "MAX_NUM_SUB_GROUPS": uints(group // min(target.simd_widths)),
        "SUB_GROUP_SIZES_INTEL": ulongs(*sorted(target.simd_widths)),
        "SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS": uints(True),
        "EXECUTION_CAPABILITIES": ulongs(1),  # kernels, but no native ones
        "QUEUE_ON_HOST_PROPERTIES": ulongs(QUEUE_PROPERTIES),
        "PROFILING_TIMER_RESOLUTION": ulongs(1),
        "PRINTF_BUFFER_SIZE": ulongs(BUFFER_BYTES),
        "PREFERRED_INTEROP_USER_SYNC": uints(True),
    }


def _memory_info(target: Target) -> Info:
    return {
        "ADDRESS_BITS": uints(64),
        "ENDIAN_LITTLE": uints(True),
        "HOST_UNIFIED_MEMORY": uints(True),
        "ERROR_CORRECTION_SUPPORT": uints(False),
        "GLOBAL_MEM_SIZE": ulongs(capacity()),
        "MAX_MEM_ALLOC_SIZE": ulongs(MAX_ALLOCATION),
        "MEM_BASE_ADDR_ALIGN": uints(8 * ALIGNMENT),
        "MIN_DATA_TYPE_ALIGN_SIZE": uints(ALIGNMENT),
        "GLOBAL_MEM_CACHE_TYPE": uints(2),  # for reads and writes
        "GLOBAL_MEM_CACHELINE_SIZE": uints(64),
        "GLOBAL_MEM_CACHE_SIZE": ulongs(768 << 10),
        "LOCAL_MEM_TYPE": uints(1),  # dedicated
        "LOCAL_MEM_SIZE": ulongs(target.max_local_memory),
        "MAX_CONSTANT_BUFFER_SIZE": ulongs(min(limits.MAX_CONSTANT_BYTES, MAX_ALLOCATION)),
        "MAX_CONSTANT_ARGS": uints(8),
        "MAX_PARAMETER_SIZE": ulongs(limits.MAX_ARGUMENT_BYTES // 2),
        "MAX_GLOBAL_VARIABLE_SIZE": ulongs(limits.MAX_GLOBAL_BYTES),
        "GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE": ulongs(limits.MAX_GLOBAL_BYTES),
        **{f"PREFERRED_{s}_ATOMIC_ALIGNMENT": uints(0) for s in ("PLATFORM", "GLOBAL", "LOCAL")},
    }


def _image_info(target: Target) -> Info:
    width, height, layers = MAX_EXTENTS[ImageKind.TWO_D_ARRAY]
    sides = max_extents(ImageKind.THREE_D, target.max_3d_image_side)
    solid = zip(("WIDTH", "HEIGHT", "DEPTH"), sides, strict=True)
    return {
        "IMAGE_SUPPORT": uints(True),
        "IMAGE2D_MAX_WIDTH": ulongs(width),
        "IMAGE2D_MAX_HEIGHT": ulongs(height),
        **{f"IMAGE3D_MAX_{name}": ulongs(extent) for name, extent in solid},
        "IMAGE_MAX_ARRAY_SIZE": ulongs(layers),
        "IMAGE_MAX_BUFFER_SIZE": ulongs(MAX_EXTENTS[ImageKind.BUFFER][0]),
        "IMAGE_PITCH_ALIGNMENT": uints(0),  # no 2D image is made from a buffer
        "IMAGE_BASE_ADDRESS_ALIGNMENT": uints(0),
        "MAX_READ_IMAGE_ARGS": uints(128),
        "MAX_WRITE_IMAGE_ARGS": uints(64),
        "MAX_READ_WRITE_IMAGE_ARGS": uints(64),
        "MAX_SAMPLERS": uints(MAX_SAMPLERS),
    }


def _language_info(target: Target) -> Info:
    features = features_of(target, "CL3.0")

    def has(name: str) -> bytes:
        return uints(f"__opencl_c_{name}" in features)

    def bits(table: dict[str, int], prefix: str = "") -> int:
        return sum(bit for name, bit in table.items() if prefix + name in features)

    has_doubles = "cl_khr_fp64" in features
    widths = _VECTOR_WIDTHS | {"DOUBLE": int(has_doubles)}
    spirv = [(1, minor) for minor in range(NEWEST_VERSION[1] + 1)]
    optional = [each for each in features if each.startswith("__opencl_c_")]
    standards = ((1, 0), (1, 1), (1, 2), (3, 0))  # 2.0 would promise pipes and device enqueue
    return {
        "COMPILER_AVAILABLE": uints(True),
        "LINKER_AVAILABLE": uints(True),
        "OPENCL_C_VERSION": string(f"OpenCL C 1.2 {NAME}"),
        "OPENCL_C_ALL_VERSIONS": b"".join(named_version("OpenCL C", *each) for each in standards),
        "OPENCL_C_FEATURES": b"".join(named_version(each, 3, 0) for each in optional),
        "IL_VERSION": string(" ".join(f"SPIR-V_{major}.{minor}" for major, minor in spirv)),
        "ILS_WITH_VERSION": b"".join(named_version("SPIR-V", *each) for each in spirv),
        **{f"PREFERRED_VECTOR_WIDTH_{name}": uints(width) for name, width in widths.items()},
        **{f"NATIVE_VECTOR_WIDTH_{name}": uints(width) for name, width in widths.items()},
        "SINGLE_FP_CONFIG": ulongs(_IEEE_FLOATS | _ROUNDED_DIVIDE_SQRT),
        "DOUBLE_FP_CONFIG": ulongs(_IEEE_FLOATS * has_doubles),
        "HALF_FP_CONFIG": ulongs(_IEEE_FLOATS),
        "GENERIC_ADDRESS_SPACE_SUPPORT": has("generic_address_space"),
        "WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT": has("work_group_collective_functions"),
        "ATOMIC_MEMORY_CAPABILITIES": ulongs(_LEAST_ATOMICS | bits(_ATOMIC_FEATURES)),
        "ATOMIC_FENCE_CAPABILITIES": ulongs(_LEAST_FENCES | bits(_ATOMIC_FEATURES)),
        **{
            f"{name}_FP_ATOMIC_CAPABILITIES_EXT": ulongs(
                bits(_FLOAT_ATOMIC_FEATURES, f"__opencl_c_ext_fp{size}_")
            )
            for name, size in (("HALF", 16), ("SINGLE", 32), ("DOUBLE", 64))
        },
        "INTEGER_DOT_PRODUCT_CAPABILITIES_KHR": ulongs(0b11),  # packed, and vectors
        # The simulator makes none of the six kinds faster than the code that they stand for.
        "INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR": uints(*[False] * 6),
        "INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR": uints(*[False] * 6),
    }


_ABSENT_INFO: Info = {
    "BUILT_IN_KERNELS": string(""),
    "BUILT_IN_KERNELS_WITH_VERSION": b"",
    "PARENT_DEVICE": handle(None),
    "PARTITION_MAX_SUB_DEVICES": uints(0),
    "PARTITION_PROPERTIES": ulongs(0),
    "PARTITION_AFFINITY_DOMAIN": ulongs(0),
    "PARTITION_TYPE": b"",
    "SVM_CAPABILITIES": ulongs(0),
    "DEVICE_ENQUEUE_CAPABILITIES": ulongs(0),
    "QUEUE_ON_DEVICE_PROPERTIES": ulongs(0),
    "QUEUE_ON_DEVICE_PREFERRED_SIZE": uints(0),
    "QUEUE_ON_DEVICE_MAX_SIZE": uints(0),
    "MAX_ON_DEVICE_QUEUES": uints(0),
    "MAX_ON_DEVICE_EVENTS": uints(0),
    "PIPE_SUPPORT": uints(False),
    "MAX_PIPE_ARGS": uints(0),
    "PIPE_MAX_ACTIVE_RESERVATIONS": uints(0),
    "PIPE_MAX_PACKET_SIZE": uints(0),
}
