"""From a spec to a launch: the launch file fills gaps, and inference guesses what is left."""

from collections.abc import Iterator
from dataclasses import replace

from backend.abi.interface import KernelInterface
from backend.abi.launch import Local, make_launch
from backend.base.errors import Error
from backend.isa.targets import Target
from gbetui.document.model import Unit
from gbetui.run.data.program_data import read_program_data
from gbetui.run.data.registers import register_file
from gbetui.run.data.values import argument_values, refuse_guessed_float
from gbetui.run.inference.guess import Inference
from gbetui.run.inference.usage import guess_registers
from gbetui.run.launch import Launch
from gbetui.run.launch_files.reading import SavedLaunch, saved_launch
from gbetui.run.search import kernel_launch
from gbetui.run.spec import Key, LaunchError, LaunchSpec


def resolve(unit: Unit, spec: LaunchSpec) -> Launch:
    """Nothing runs. Raises Error for the first mistake, with its line in the launch file."""
    launch, saved = _checked(unit, spec)
    if launch.inference is None:
        return launch
    names = [parameter.name for parameter in launch.inference.interface.parameters]
    flags = {  # an argument that is given anew leaves the launch file's flags behind
        index: flag
        for index, flag in saved.buffer_flags.items()
        if launch.given.arguments[names[index]] == saved.spec.arguments[names[index]]
    }
    try:
        kernel = kernel_launch(launch.inference, launch.inferred, flags)
        if file := launch.given.program_data:
            kernel = replace(kernel, program_data=read_program_data(file, unit.runnable))
    except LaunchError as problem:
        raise saved.placed(problem, spec) from None
    return replace(launch, kernel=kernel)


def first_guess(unit: Unit, spec: LaunchSpec) -> LaunchSpec:
    """What `resolve` would infer, after the same checks. It makes none of the inferred buffers."""
    launch, _ = _checked(unit, spec)
    return launch.inferred


def _checked(unit: Unit, spec: LaunchSpec) -> tuple[Launch, SavedLaunch]:
    interface = unit.runnable.interface
    saved = saved_launch(unit, spec.file)
    given = spec.over(saved.spec)
    launch = Launch(step_limit=given.step_limit, given=given, file=saved.path)
    try:
        if interface is None:
            return _for_bare_code(unit, launch), saved
        return _for_kernel(unit, interface, launch), saved
    except LaunchError as problem:
        raise saved.placed(problem, spec) from None


def _for_bare_code(unit: Unit, launch: Launch) -> Launch:
    given = launch.given
    for key in given.parts():
        if key[0] not in ("registers", "step_limit"):
            message = f"{unit.name} is bare code: it runs as one thread, and takes only --reg"
            raise LaunchError(key, message)
    inferred = LaunchSpec() if given.registers else guess_registers(unit.instructions, unit.target)
    registers = register_file(given.over(inferred).registers, unit.target)
    return replace(launch, registers=registers, inferred=inferred)


def _for_kernel(unit: Unit, interface: KernelInterface, launch: Launch) -> Launch:
    given = launch.given
    for name in given.registers:
        message = f"{interface.name} is a kernel: it takes --arg, and --reg is for bare code"
        raise LaunchError(("registers", name), message)
    values = argument_values(interface, given.arguments)
    inference = Inference(interface, unit.runnable.code, unit.target, given, values)
    for index, parameter in enumerate(interface.parameters):
        if parameter.name in values and inference.usage.is_integer(index):
            refuse_guessed_float(parameter, given.arguments[parameter.name])
    inferred = inference.guess(inference.range.groups[0], {})
    local_memory = [name for name, value in values.items() if isinstance(value, Local)]
    for key, spec in _growing_specs(given, inferred, local_memory):
        _check_range(interface, unit.target, key, spec)
    return replace(launch, inferred=inferred, inference=inference)


def _growing_specs(
    given: LaunchSpec, inferred: LaunchSpec, local_memory: list[str]
) -> Iterator[tuple[Key, LaunchSpec]]:
    """Each adds one part to the last, so that the first to fail shows the part at fault."""
    whole = given.over(inferred)
    spec = LaunchSpec(whole.global_size)
    yield ("global",) if given.global_size else ("local",), spec
    spec = replace(spec, local_size=whole.local_size)
    yield ("local",) if given.local_size else ("global",), spec
    spec = replace(spec, offset=whole.offset)
    yield ("offset",), spec
    for name in local_memory:
        spec = spec.over(LaunchSpec(arguments={name: given.arguments[name]}))
        yield ("arguments", name), spec


def _check_range(interface: KernelInterface, target: Target, key: Key, spec: LaunchSpec) -> None:
    """Checks the range and the local memory, on an interface without the other parameters."""
    values = argument_values(interface, spec.arguments)
    by_name = {parameter.name: parameter for parameter in interface.parameters}
    parameters = tuple(by_name[name] for name in values)
    required = interface.required_group_size if spec.local_size else None
    reduced = replace(interface, parameters=parameters, required_group_size=required)
    sizes = spec.global_size, spec.local_size
    try:
        make_launch(reduced, *sizes, [*values.values()], spec.offset, target=target)
    except Error as error:
        raise LaunchError(key, error.message) from None
