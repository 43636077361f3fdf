// Images: turn a picture about its centre, with the sampler's linear filter.
//
// One send to the sampler wraps the coordinates, fetches four texels for each lane, converts them
// to floats and blends them. The typed write converts them back, and takes only 8 lanes at a time.
// Step to either send in the debugger to see each lane's texels.
const sampler_t SMOOTH =
    CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;

kernel void rotate_picture(read_only image2d_t picture, write_only image2d_t turned)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 from = (convert_float2(at) + 0.5f) / convert_float2(get_image_dim(turned)) - 0.5f;
    from = 0.8f * from + 0.6f * (float2)(from.y, -from.x);
    write_imagef(turned, at, read_imagef(picture, SMOOTH, from + 0.5f));
}
