// `gain` is the same for all work-items. `in[i]` is not.
kernel void amplify(global const float *in, global float *out, float volume, float boost)
{
    size_t i = get_global_id(0);
    float gain = volume * boost;
    out[i] = in[i] * gain;
}
