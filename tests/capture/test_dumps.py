"""The folders that Intel's intercept layer and IGC dump."""

import os
import struct
import subprocess

import numpy as np
import pytest

from tests.app.driving import MEDIUM, drives_app, opened
from tests.tools import require_tool

SOURCE = """\
kernel void mix_in(global float *y, global const float *x, float a, local float *tile,
                   global int *none) {
    int i = get_global_id(0);
    tile[get_local_id(0)] = x[i];
    y[i] = a * tile[get_local_id(0)] + N * y[i] + (none != 0);
}
kernel void slide(read_only image2d_t a, sampler_t s, write_only image2d_t b) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(b, at, read_imagef(a, s, at + (int2)(1, 0)));
}
"""
X = np.arange(8, dtype=np.float32)


def replay_folder(parent, number, kernel, sizes, files):
    folder = parent / "Replay" / f"Enqueue_{number}_{kernel}"
    usual = {
        "kernel.cl": SOURCE + "\0",
        "buildOptions.txt": "-DN=3 -cl-mad-enable\r\n",
        "kernelName.txt": kernel,
        "worksizes.txt": sizes,
    }
    for name, content in (usual | files).items():
        path = folder / name.replace("/", f"/Enqueue_{number:04}_Kernel_{kernel}_Arg_")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else bytes(content))
    return folder


def mix_in(parent, number=9, **changes):
    files = {
        "Argument0.bin": struct.pack("Q", 0x5000),
        "Argument1.bin": struct.pack("Q", 0x6000),
        "Argument2.bin": struct.pack("f", 0.5),
        "Local3.txt": "16",
        "Argument4.bin": bytes(8),
        "Pre/0_Buffer_0001.bin": X + 1,
        "Pre/1_Buffer_0000.bin": X,
        "Post/0_Buffer_0001.bin": 3.5 * X + 3,
        "Post/1_Buffer_0000.bin": X,
    }
    files = {name: each for name, each in (files | changes).items() if each is not None}
    return replay_folder(parent, number, "mix_in", "8 \n4 \n0 \n", files)


def test_a_replay_is_compared_with_what_was_recorded(gbetui, tmp_path):
    right = mix_in(tmp_path)
    wrong = mix_in(tmp_path, 10, **{"Post/0_Buffer_0001.bin": 3.5 * X + 3 + (X == 5)})
    listed = [line.split()[0] for line in gbetui(tmp_path).out.splitlines()]
    assert listed == [str(right), str(wrong)]
    ended = gbetui("run", right)
    assert ended.status == 0
    assert "agrees with the buffers recorded in" in ended.out
    ended = gbetui("run", wrong)
    assert ended.status == 1
    assert "recorded 21.5" in ended.out
    assert gbetui("run", wrong, "--atol", "1").status == 0
    assert "recorded" not in gbetui("run", wrong, "--arg", "a=2").out
    output = next(wrong.glob("Post/*"))
    assert "would overwrite the input" in gbetui("run", wrong, "--out", f"y={output}").err


def test_an_edited_source_takes_the_launch_of_a_folder(gbetui, tmp_path):
    (tmp_path / "mine.cl").write_text(SOURCE.replace("N * y", "N + y"))
    ended = gbetui("run", "mine.cl", "--launch", mix_in(tmp_path), "--json")
    assert ended.buffers["y"].tolist() == (1.5 * X + 4).tolist()
    assert not ended.json["expected"]["agrees"]


def test_pointers_into_one_allocation(gbetui, tmp_path):
    before = np.arange(14, dtype=np.float32)
    files = {
        "Argument2.bin": struct.pack("f", 1),
        "Local3.txt": "16",
        "SVM_Arg_Offset_0.txt": "32\n",
        "SVM_Arg_Offset_1.txt": "8\n",
        "Pre/0_Buffer_0007.bin": before,
        "Pre/1_Buffer_0007.bin": before,
    }
    folder = replay_folder(tmp_path, 0, "mix_in", "2 \n0 \n1 \n", files)
    buffers = gbetui("run", folder, "--json").buffers
    assert buffers["y"].tolist() == [8, 30, 34, 11, 12, 13]
    assert buffers["x"].tolist() == [2, 3, 4, 5, 6, 7, *buffers["y"]]


def test_images_and_samplers(gbetui, tmp_path):
    texels = np.arange(32, dtype=np.uint8).reshape(2, 4, 4)
    metadata = "\n".join(map(str, [4, 2, 1, 4, 16, 0, 0x10D2, 0x10B5, 0x10F1]))
    files = {
        "Image_MetaData_0.txt": metadata,
        "Image_MetaData_2.txt": metadata,
        "Sampler1.txt": "CL_SAMPLER_NORMALIZED_COORDS = CL_FALSE, "
        "CL_SAMPLER_ADDRESSING_MODE = CL_ADDRESS_CLAMP_TO_EDGE",
        "Pre/0_Image_0000_4x2x1_32bpp.raw": texels,
        "Pre/2_Image_0001_4x2x1_32bpp.raw": 0 * texels,
        "Post/2_Image_0001_4x2x1_32bpp.raw": texels[:, [1, 2, 3, 3]].tobytes(),
    }
    folder = replay_folder(tmp_path, 0, "slide", "4 2 \n0 0 \n0 0 \n", files)
    assert gbetui("run", folder, "--json").json["expected"]["agrees"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Pre/1_Buffer_0000.bin", None, "no file for argument 1, x"),
        ("Local3.txt", "many", "Local3.txt: error: bad replay folder"),
        ("Argument2.bin", b"ab", "argument a (float)"),
        ("kernel.cl", "\0", "it has no kernel.cl, kernel.spv or DeviceBinary0.bin"),
    ],
)
def test_a_damaged_replay_folder(gbetui, tmp_path, name, content, message):
    ended = gbetui("run", mix_in(tmp_path, **{name: content}))
    assert ended.status == 2
    assert message in ended.err


@drives_app
async def test_the_app_compares_too(tmp_path):
    async with opened(mix_in(tmp_path, **{"Post/0_Buffer_0001.bin": X}), MEDIUM) as user:
        assert user.main.debug.is_open
        await user.do("run")
        assert user.words("differs from the recorded buffers")


def test_igcs_shader_dumps(gbetui, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void fill(global int *x) { x[get_global_id(0)] = N; }")
    (tmp_path / "dump").mkdir()
    command = [require_tool("ocloc"), "-q", "-device", "skl", "-file", "k.cl", "-options", "-DN=7"]
    dumping = {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": str(tmp_path / "dump")}
    subprocess.run(command, env=os.environ | dumping, check=True, capture_output=True)
    lines = gbetui("dump/").out.splitlines()
    assert lines[-1].endswith("the assembly of fill")
    source, binary, spirv, assembly = (line.split()[0] for line in lines)
    for path in ("dump/", source, binary, spirv):
        assert set(gbetui("run", path, "--json").buffers["x"]) == {7}
    assert gbetui("check", assembly).status == 0
