"""The library's compiled files on disk must never change what a kernel becomes."""

import shutil
import sys
from unittest import mock

import pytest

import gbetui
from backend.frontend.builtins import library, library_cache
from backend.frontend.builtins.library_cache import cached_llvm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets XDG_CACHE_HOME")

SOURCE = "kernel void k(global float *a, global double *b) { *a = tanh(*a); *b = tanh(*b); }"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    yield tmp_path / "gbetui" / "library"
    library_cache._key.cache_clear()


def binary_of_a_new_process():
    library._compiled.cache_clear()
    return gbetui.compile(SOURCE).binary


def test_a_second_process_gets_the_same_code_without_clang(folder):
    first = binary_of_a_new_process()
    with mock.patch.object(library, "compile_opencl", side_effect=AssertionError):
        assert binary_of_a_new_process() == first
    assert not any(b"spir_kernel" in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data + b"\xff", lambda _: b""]
)
def test_a_damaged_file_is_replaced(damage, folder):
    cached_llvm("part", lambda: "old")
    (folder / "part.ll").write_bytes(damage((folder / "part.ll").read_bytes()))
    assert cached_llvm("part", lambda: "new") == "new"
    assert cached_llvm("part", lambda: "newer") == "new"


@pytest.mark.parametrize("changed", ["library/real.h", "library/powers.cl", "prelude.h"])
def test_a_change_of_the_sources_is_noticed(changed, tmp_path, monkeypatch):
    copy = shutil.copytree(library_cache.SOURCE_FOLDER, tmp_path / "frontend")
    monkeypatch.setattr(library_cache, "SOURCE_FOLDER", copy)
    cached_llvm("part", lambda: "old")
    with (copy / changed).open("a") as source:
        source.write("\n")
    library_cache._key.cache_clear()
    assert cached_llvm("part", lambda: "new") == "new"


def test_no_cache_folder_is_needed(folder):
    folder.parent.touch()
    assert [cached_llvm("part", text.__str__) for text in ("one", "two")] == ["one", "two"]
