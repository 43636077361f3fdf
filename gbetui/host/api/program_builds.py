"""Building, compiling and linking programs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from backend.base.errors import Error, InternalError
from backend.base.reading import decode_text
from backend.base.sources import Includes
from backend.frontend.options import parse_options
from gbetui.base.failures import headline
from gbetui.document.settings import OWN_COMPILER, split_options
from gbetui.host.api.constants import ApiError, Status, require
from gbetui.host.api.contexts import Context, check_callback
from gbetui.host.api.entries import Uint, entry
from gbetui.host.api.host import Callback, Host
from gbetui.host.api.programs import BuildStatus, Program
from gbetui.host.recipes import BinaryType, Recipe

_CREATE_LIBRARY = "-create-library"
_ENABLE_LINK_OPTIONS = "-enable-link-options"
_LINK_OPTIONS = (
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
    "-cl-kernel-arg-info",
)


@entry("clBuildProgram")
def build(
    host: Host,
    program: Program,
    count: Uint,
    devices: int,
    options: int,
    notify: int,
    user_data: int,
) -> None:
    _begin(host, program, count, devices, options, notify, user_data)
    with _logging(host, program, Status.BUILD_PROGRAM_FAILURE, notify, user_data):
        words = _compiler_options(host, program, Status.INVALID_BUILD_OPTIONS)
        recipe = program.recipe or _recipe_of(host, program, words, ())
        _make_executable(host, program, recipe)


@entry("clCompileProgram")
def compile(
    host: Host,
    program: Program,
    count: Uint,
    devices: int,
    options: int,
    header_count: Uint,
    headers: int,
    header_names: int,
    notify: int,
    user_data: int,
) -> None:
    from gbetui.host.building import compile_alone

    includes = _headers(host, header_count, headers, header_names)
    has_source = program.source is not None or program.il
    require(has_source, Status.INVALID_OPERATION, "the program has no source")
    _begin(host, program, count, devices, options, notify, user_data)
    with _logging(host, program, Status.COMPILE_PROGRAM_FAILURE, notify, user_data):
        words = _compiler_options(host, program, Status.INVALID_COMPILER_OPTIONS)
        if includes:  # they seem to lie in the working folder, and come before all others
            words = ("-I", os.getcwd(), *words)
        recipe = _recipe_of(host, program, words, includes)
        program.log = compile_alone(recipe.sources[0], host.target)
        program.recipe = recipe


@entry("clLinkProgram", creates=True)
def link(
    host: Host,
    context: Context,
    count: Uint,
    devices: int,
    options: int,
    input_count: Uint,
    inputs: int,
    notify: int,
    user_data: int,
) -> Program | tuple[Program, ApiError]:
    """A link that fails still gives a program, which has the log."""
    require(input_count and inputs, Status.INVALID_VALUE, "the list of programs is empty")
    program = Program(host, context)
    _begin(host, program, count, devices, options, notify, user_data)
    parts = [_linkable(host, each) for each in host.link.read_words(inputs, input_count)]
    words = _link_options(program)
    recipe = Recipe(
        BinaryType.LIBRARY,
        tuple(source for part in parts for source in part.sources),
        tuple(word for word in words if word in _LINK_OPTIONS),
        expansion=" ".join(part.expansion for part in parts),
    )
    try:
        with _logging(host, program, Status.LINK_PROGRAM_FAILURE, notify, user_data):
            if _CREATE_LIBRARY in words:
                program.recipe = recipe
            else:
                _make_executable(host, program, recipe)
    except ApiError as error:
        return program, ApiError(error.status, error.sentence)
    return program


def _begin(
    host: Host, program: Program, count: int, devices: int, options: int, notify: int, data: int
) -> None:
    host.check_devices(count, devices)
    check_callback(notify, data)
    require(not program.kernels, Status.INVALID_OPERATION, "kernels of the program still exist")
    program.options = host.link.read_string(options) if options else b""
    program.build = None
    program.variables = None
    program.log = ""
    if program.source is not None or program.il:
        program.recipe = None
    with suppress(OSError):  # relative paths count from the host's folder
        os.chdir(host.link.working_folder() or os.sep)


@contextmanager
def _logging(
    host: Host, program: Program, failure: Status, notify: int, user_data: int
) -> Iterator[None]:
    program.status = BuildStatus.ERROR
    try:
        yield
        program.status = BuildStatus.SUCCESS
    except Error as error:
        program.log = f"{headline(error)}\n{error.detail}".rstrip() + "\n"
        if isinstance(error, InternalError):
            host.launcher.fail(error)
        place = f"{error.location}: " if error.location else ""
        raise ApiError(failure, place + error.message) from None
    except ApiError as error:
        program.log = f"error: {error.sentence}\n"
        raise
    finally:
        if notify:
            host.callbacks.append(Callback(notify, (program.handle, user_data), program))


def _words(program: Program, status: Status) -> tuple[str, ...]:
    try:
        return split_options(os.fsdecode(program.options))
    except ValueError as problem:
        raise ApiError(status, f"in the options, {problem}") from None


def _compiler_options(host: Host, program: Program, status: Status) -> tuple[str, ...]:
    """With absolute include folders, since the host may change its folder before a launch."""
    words = [*_words(program, status)]
    for index, word in enumerate(words):
        if index and words[index - 1] == "-I":
            words[index] = os.path.abspath(word)
        elif word.startswith("-I") and word != "-I":
            words[index] = f"-I{os.path.abspath(word[2:])}"
    if host.settings.compiler == OWN_COMPILER:
        try:
            parse_options(words)
        except Error as error:
            raise ApiError(status, error.message) from None
    return tuple(words)


def _link_options(program: Program) -> tuple[str, ...]:
    status = Status.INVALID_LINKER_OPTIONS
    words = _words(program, status)
    for word in words:
        is_known = word in (_CREATE_LIBRARY, _ENABLE_LINK_OPTIONS, *_LINK_OPTIONS)
        require(is_known, status, f"{word!r} is no option of the linker")
    is_in_place = _CREATE_LIBRARY in words or _ENABLE_LINK_OPTIONS not in words
    require(is_in_place, status, f"{_ENABLE_LINK_OPTIONS} needs {_CREATE_LIBRARY}")
    return words


def _headers(host: Host, count: int, programs: int, names: int) -> Includes:
    sentence = "the headers, their names and their number do not agree"
    require(bool(count) == bool(programs) == bool(names), Status.INVALID_VALUE, sentence)
    link = host.link
    texts: dict[str, str] = {}
    pairs = zip(link.read_words(programs, count), link.read_words(names, count), strict=True)
    for header, name in pairs:
        require(name, Status.INVALID_VALUE, "the name of a header is NULL")
        texts.setdefault(os.fsdecode(link.read_string(name)), _text(host.find(Program, header)))
    return tuple(texts.items())


def _text(program: Program) -> str:
    return decode_text(program.source or b"") or ""


def _recipe_of(host: Host, program: Program, options: tuple[str, ...], headers: Includes) -> Recipe:
    from gbetui.host.building import recipe_of

    module = program.specialised.module() if program.specialised else program.il
    return recipe_of(module or _text(program), options, headers, host.target)


def _linkable(host: Host, handle: int) -> Recipe:
    recipe = host.find(Program, handle).recipe
    if recipe is None or recipe.type is BinaryType.EXECUTABLE:
        sentence = "one of the programs is neither a compiled object nor a library"
        raise ApiError(Status.INVALID_OPERATION, sentence)
    return recipe


def _make_executable(host: Host, program: Program, recipe: Recipe) -> None:
    from gbetui.host.building import Build

    recipe = replace(recipe, type=BinaryType.EXECUTABLE)
    program.build = Build(recipe, host.settings)
    program.recipe = recipe
    program.log = program.build.document.warnings
