"""The extensions and optional features of OpenCL C that work here. Each is also a macro."""

from collections.abc import Callable
from typing import NamedTuple

from backend.isa.targets import Target


class Feature(NamedTuple):
    name: str
    since: str = "CL1.0"  # the first version of the language that has it
    works_on: Callable[[Target], bool] = lambda _: True


def _has_doubles(target: Target) -> bool:
    return target.has_doubles


_FLOAT_ATOMICS = [
    f"{space}_atomic_{operation}"
    for space in ("global", "local")
    for operation in ("add", "min_max")
]

FEATURES = (
    Feature("cl_clang_storage_class_specifiers"),
    Feature("cl_khr_byte_addressable_store"),
    Feature("cl_khr_fp16"),
    Feature("cl_khr_fp64", works_on=_has_doubles),
    Feature("__opencl_c_fp64", "CL2.0", _has_doubles),
    Feature("__opencl_c_int64"),
    Feature("__opencl_c_generic_address_space", "CL2.0"),
    Feature("__opencl_c_program_scope_global_variables", "CL2.0"),
    Feature("cl_khr_extended_bit_ops"),
    Feature("cl_khr_integer_dot_product"),
    Feature("__opencl_c_integer_dot_product_input_4x8bit"),
    Feature("__opencl_c_integer_dot_product_input_4x8bit_packed"),
    # Atomics
    Feature("cl_khr_global_int32_base_atomics"),
    Feature("cl_khr_global_int32_extended_atomics"),
    Feature("cl_khr_local_int32_base_atomics"),
    Feature("cl_khr_local_int32_extended_atomics"),
    Feature("cl_khr_int64_base_atomics"),
    Feature("cl_khr_int64_extended_atomics"),
    *(Feature(f"__opencl_c_atomic_order_{name}", "CL2.0") for name in ("acq_rel", "seq_cst")),
    *(Feature(f"__opencl_c_atomic_scope_{name}", "CL2.0") for name in ("device", "all_devices")),
    Feature("cl_ext_float_atomics", "CL2.0"),
    *(Feature(f"__opencl_c_ext_fp32_{name}", "CL2.0") for name in _FLOAT_ATOMICS),
    *(Feature(f"__opencl_c_ext_fp64_{name}", "CL2.0", _has_doubles) for name in _FLOAT_ATOMICS),
    # Work-groups and sub-groups
    Feature("__opencl_c_work_group_collective_functions", "CL2.0"),
    Feature("cl_khr_subgroups"),
    Feature("__opencl_c_subgroups", "CL2.0"),
    Feature("cl_khr_subgroup_extended_types"),
    Feature("cl_khr_subgroup_non_uniform_vote"),
    Feature("cl_khr_subgroup_ballot"),
    Feature("cl_khr_subgroup_non_uniform_arithmetic"),
    Feature("cl_khr_subgroup_shuffle"),
    Feature("cl_khr_subgroup_shuffle_relative"),
    Feature("cl_khr_subgroup_clustered_reduce"),
    Feature("cl_khr_subgroup_rotate"),
    Feature("cl_intel_subgroups"),
    *(Feature(f"cl_intel_subgroups_{name}") for name in ("char", "short", "long")),
    Feature("cl_intel_subgroup_local_block_io"),
    Feature("cl_intel_required_subgroup_size"),
    # Images
    Feature("__opencl_c_images"),
    Feature("__opencl_c_read_write_images", "CL2.0"),
    Feature("__opencl_c_3d_image_writes", "CL2.0"),
    Feature("cl_khr_3d_image_writes"),
    Feature("cl_khr_depth_images", "CL1.2"),
)


def features_of(target: Target | None, standard: str) -> list[str]:
    """Without a target, those of any. The names of the versions sort as the versions do."""
    in_language = (each for each in FEATURES if each.since <= standard)
    return [each.name for each in in_language if target is None or each.works_on(target)]


def feature_arguments(target: Target | None, standard: str) -> list[str]:
    """For clang, which by itself defines only some of the macros, and only for some versions."""
    names = features_of(target, standard)
    enabled = ",".join(["-all", *(f"+{name}" for name in names)])
    return [f"-cl-ext={enabled}", *(f"-D{name}=1" for name in names)]
