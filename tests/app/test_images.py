"""Images in the Picture inspector."""

from tests.app.driving import both_sizes, drives_app, opened
from tests.inputs import saved

MIRROR = """
kernel void mirror(read_only image2d_t src, write_only image2d_t dst) {
    int2 p = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(dst, p, read_imagef(src, (int2)(15 - p.x, p.y)));
}"""


@both_sizes
@drives_app
async def test_the_debugger_marks_the_texel_of_each_lane(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", MIRROR), size) as user:
        await user.press("r")
        assert "space v p draws it" in user.inspector
        await user.press("space v p")
        assert "dst 16x16 RGBA float" in user.inspector
        await user.press("d", "5")
        await user.find("send (16)")
        await user.press("space d t", "space v p")
        assert user.words("◆ 0 src(15, 0) 0.9375 0 1 1")
        assert user.words("• 1 src(14, 0) 0.875 0 1 1")
        assert user.inspector.count("◆") == 2
