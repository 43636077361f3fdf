// Changes the saturation and the brightness of RGBA pixels.
kernel void saturate_rgba(global uchar4 *out, global const uchar4 *in, float amount, float gain)
{
    size_t i = get_global_id(0);
    float4 pixel = convert_float4(in[i]);
    float luma = dot(pixel.xyz, (float3)(0.299f, 0.587f, 0.114f));
    pixel.xyz = gain * mix((float3)luma, pixel.xyz, amount);
    out[i] = convert_uchar4_sat_rte(pixel);
}
