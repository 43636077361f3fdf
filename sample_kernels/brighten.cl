// Bytes and strides: brighten RGBA pixels, with saturation.
//
// A pixel arrives as one dword. Regions with a stride of 4 pick its colours out with no
// instruction at all. Gen computes bytes as words, so each byte result needs a stride of 2.
// Watch the region picture as the last instructions write their colours with a stride of 4.
kernel void brighten(global uchar4 *pixels)
{
    size_t i = get_global_id(0);
    uchar4 pixel = pixels[i];
    pixel.xyz = add_sat(pixel.xyz, pixel.xyz >> (uchar)1);
    pixels[i] = pixel;
}
