"""The extensions and optional features of OpenCL C that work here. Each is also a macro."""

from collections.abc import Callable
from typing import NamedTuple

from backend.isa.targets import Target


class Feature(NamedTuple):
    name: str
    since: str = "CL1.0"  # the first version of the language that has it
    works_on: Callable[[Target], bool] = lambda _: True


FEATURES = (
    Feature("cl_clang_storage_class_specifiers"),
    Feature("cl_khr_byte_addressable_store"),
    Feature("cl_khr_fp16"),
    Feature("cl_khr_fp64", works_on=lambda target: target.has_doubles),
    Feature("__opencl_c_fp64", "CL2.0", lambda target: target.has_doubles),
    Feature("__opencl_c_int64", "CL2.0"),
    # Atomics
    Feature("cl_khr_global_int32_base_atomics"),
    Feature("cl_khr_global_int32_extended_atomics"),
    Feature("cl_khr_local_int32_base_atomics"),
    Feature("cl_khr_local_int32_extended_atomics"),
    Feature("cl_khr_int64_base_atomics"),
    Feature("cl_khr_int64_extended_atomics"),
    # Sub-groups
    Feature("cl_khr_subgroups"),
    Feature("__opencl_c_subgroups", "CL2.0"),
    Feature("cl_intel_subgroups"),
    Feature("cl_intel_required_subgroup_size"),
    # Declared only so that a kernel that uses images gets as far as our own refusal.
    Feature("__opencl_c_images"),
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
