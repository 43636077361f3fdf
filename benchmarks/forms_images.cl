// Probes for benchmarks/forms.py: each message to an image, with each number of components.
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

const sampler_t SMOOTH = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
const sampler_t MIRROR = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
const sampler_t BORDER = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
const sampler_t EDGE = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
const sampler_t INSIDE = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

kernel void samples(image1d_t a, image2d_t b, image3d_t c, sampler_t given, global float4 *v)
{
    float4 at = v[get_global_id(0)];
    at.x += read_imagef(a, SMOOTH, at.x).x;
    at.xy += read_imagef(b, BORDER, at.xy).xy;
    at.xyz += read_imagef(c, MIRROR, at).xyz;
    at += read_imagef(b, EDGE, at.xy) + read_imagef(b, INSIDE, at.zw);
    v[get_global_id(0)] = read_imagef(c, given, at);
}

kernel void loads(image1d_buffer_t a, image1d_array_t b, image2d_array_t c, sampler_t given,
                  global int4 *v)
{
    int4 at = v[get_global_id(0)];
    at.x += read_imagei(a, at.x).x;
    at.xy += read_imagei(b, at.xy).xy;
    at.xyz += read_imagei(c, at).xyz;
    v[get_global_id(0)] = read_imagei(c, given, convert_float4(at));
}

kernel void writes(write_only image1d_t a, write_only image2d_t b, write_only image3d_t c,
                   global int4 *v)
{
    int4 at = v[get_global_id(0)];
    write_imagei(a, at.x, at);
    write_imagef(b, at.xy, as_float4(at));
    write_imageui(c, at, as_uint4(at));
    v[get_global_id(0)] = get_image_dim(c) + get_image_channel_order(a) * get_image_channel_data_type(b);
}
