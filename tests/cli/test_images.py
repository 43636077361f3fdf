"""`gbetui run` with images."""

import numpy as np
from imagecodecs import png_decode, png_encode

from tests.inputs import saved

MIRROR = """
kernel void mirror(read_only image2d_t src, sampler_t s, write_only image2d_t dst, global int *n) {
    int2 p = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(dst, p, read_imagef(src, s, (int2)(get_image_width(src) - 1 - p.x, p.y)));
}"""


def test_a_png_sets_the_range_and_comes_out_as_one(gbetui, tmp_path):
    pixels = np.random.default_rng(1).integers(0, 256, (7, 13, 4), np.uint8)
    (tmp_path / "in.png").write_bytes(png_encode(pixels))
    path = saved(tmp_path, "k.cl", MIRROR)
    source = f"src={tmp_path / 'in.png'}"
    ended = gbetui("run", path, "--arg", source, "--out", str(tmp_path / "out.png"), "--json")
    assert (ended.status, ended.json["launch"]["global"]) == (0, [13, 7])
    assert ended.json["buffers"]["dst"]["image"]["extents"] == [13, 7]
    assert np.array_equal(png_decode((tmp_path / "out.png").read_bytes()), pixels[:, ::-1])

    assert gbetui("run", path, "--arg", source, "--out", str(tmp_path / "in.png")).status == 2
    assert gbetui("run", path, "--out", f"n={tmp_path / 'n.png'}").status == 2
    assert np.array_equal(png_decode((tmp_path / "in.png").read_bytes()), pixels)


def test_a_write_past_a_guessed_image_names_the_guess(gbetui, tmp_path):
    path = saved(tmp_path, "k.cl", MIRROR.replace("dst, p,", "dst, p + 1,"))
    (finding,) = gbetui("run", path, "--json").json["findings"]
    assert "this rests on a guess: --arg dst=zeros:16x16" in finding["message"]
