"""Compiles the core, or its observer, to an object file that loads without numba."""

from importlib import import_module
from typing import Any

import llvmlite.binding as llvm
from numba import types


def compile_entry(module_name: str, function: str, target_machine: Any, entry_name: str) -> bytes:
    dispatcher = getattr(import_module(module_name), function)
    signature = (types.int64,) * dispatcher.py_func.__code__.co_argcount
    dispatcher.compile(signature)
    module = llvm.parse_assembly(dispatcher.inspect_llvm(signature), llvm.create_context())
    entry = module.get_function(dispatcher.overloads[signature].fndesc.mangled_name)
    entry.name = entry_name
    # Then LLVM may drop the helpers' own copies, and numba's runtime, which nothing calls.
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != entry_name:
            value.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = False
    options.loop_unrolling = False
    builder = llvm.create_pass_builder(target_machine, options)
    builder.getModulePassManager().run(module, builder)
    return bytes(target_machine.emit_object(module))
