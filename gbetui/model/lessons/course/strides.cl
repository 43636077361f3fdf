// The result is narrower than the float that it comes from.
kernel void quantize(global const float *in, global short *out)
{
    size_t i = get_global_id(0);
    out[i] = (short)(in[i] * 100.0f);
}
