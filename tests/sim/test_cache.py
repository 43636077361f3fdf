"""The compiled core is built once, and is never stale."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from backend.sim import cache

PACKAGE = Path(cache.__file__).parents[1]
RUN = """
import sys
from backend.isa.executable import Executable
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9
from backend.sim.cache import is_compiled
from backend.sim.run import simulate
was_compiled = is_compiled()
code = parse_assembly("mov (1) r0.0<1>:d 7:w", "", GEN9)
outcome = simulate(Executable(code, target=GEN9))
print(was_compiled, outcome.registers[0], "numba" in sys.modules)
"""
EMIT = """
import sys
from llvmlite import binding, ir
from backend.sim.emit import builder, messages, micro_ops
region = ir.LiteralStructType([builder.I64] * 3 + [builder.BIT])
module = ir.Module()
function = ir.Function(module, ir.FunctionType(builder.BIT, [builder.I64] * 4 + [region]), "run")
code = ir.IRBuilder(function.append_basic_block())
messages.emit_plain_message(code, *function.args)
code.ret(micro_ops.emit_vector_routines(code, *function.args[1:3]))
binding.parse_assembly(str(module)).verify()
print("numba" in sys.modules)
"""
ASK = "from backend.sim.cache import is_compiled; print(is_compiled())"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets XDG_CACHE_HOME")


@pytest.fixture
def install(tmp_path):
    """A copy of the back end."""
    shutil.copytree(PACKAGE, tmp_path / "backend", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def start(code, install, home, **variables):
    variables |= {"XDG_CACHE_HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", code]
    return subprocess.Popen(
        command, cwd=install, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )


def answer(child):
    return child.communicate(timeout=600)[0].strip()


def test_first_runs_at_once_fill_one_cache_and_leave_the_install_alone(install, tmp_path_factory):
    home, files = tmp_path_factory.mktemp("home"), sorted(install.rglob("*"))
    children = [start(RUN, install, home), start(RUN, install, home, NUMBA_DISABLE_JIT="1")]
    assert [*map(answer, children)] == ["False 7 False"] * 2
    assert answer(start(RUN, install, home)) == "True 7 False"
    assert len([*(home / "gbetui").iterdir()]) == 1
    assert sorted(install.rglob("*")) == files

    with (install / "backend/isa/messages.py").open("a") as source:
        source.write("LOCAL_MEMORY_INDEX = 253\n")
    assert answer(start(ASK, install, home)) == "False"


@pytest.fixture
def object_code():
    cache.warm_up()
    return cache._read_cached() or cache._build_in_child()


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data[:-1] + b"!", lambda _: b""]
)
def test_a_damaged_cache_is_not_loaded(damage, object_code, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache._write_cached(object_code)
    assert cache._read_cached() == object_code
    cache.cache_path().write_bytes(damage(cache.cache_path().read_bytes()))
    assert cache._read_cached() is None


def test_a_cache_that_cannot_be_written_is_no_error(object_code, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    cache._write_cached(object_code)
    assert cache._read_cached() is None


@pytest.mark.parametrize("part", [cache.CorePart.CORE, cache.CorePart.COUNTER])
def test_the_key_covers_every_module_that_a_part_imports(part):
    own = [path for pattern in part.sources for path in PACKAGE.glob(pattern)]
    hashed = {*own, *(path for pattern in cache.SOURCE_PATTERNS for path in PACKAGE.glob(pattern))}
    for path in [
        *own,
        *PACKAGE.glob("sim/core/**/*.py"),
        *PACKAGE.glob("sim/emit/**/*.py"),
        PACKAGE / "sim/observer_layout.py",
        PACKAGE / "sim/layout.py",
        PACKAGE / "sim/routines.py",
    ]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("backend."):
                module = PACKAGE.parent.joinpath(*node.module.split("."))
                imported = (
                    [module / each.name for each in node.names] if module.is_dir() else [module]
                )
                assert {each.with_suffix(".py") for each in imported} <= hashed, path


def test_a_process_with_older_records_takes_no_core_of_the_new_files(monkeypatch):
    key = cache._key.__wrapped__()
    monkeypatch.setattr(cache.layout, "REGION", cache.layout.record(host="i8"))
    assert cache._key.__wrapped__() != key


def test_the_emitters_make_valid_llvm_without_numba(install, tmp_path):
    assert answer(start(EMIT, install, tmp_path)) == "False"
