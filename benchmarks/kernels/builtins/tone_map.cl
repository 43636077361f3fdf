// Maps half-precision radiance to bytes, with Reinhard's curve and a gamma.
kernel void tone_map(global const half *hdr, global uchar4 *ldr, float exposure, float gamma)
{
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    float4 c = vload_half4(i, hdr);
    float3 v = c.xyz * exposure;
    float lum = dot(v, (float3)(0.2126f, 0.7152f, 0.0722f));
    v = pow(v / (1.0f + lum), (float3)(1.0f / gamma));
    ldr[i] = convert_uchar4_sat_rte((float4)(v, c.w) * 255.0f);
}
