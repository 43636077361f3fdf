// The GELU activation in its exact form, with `erf`.
kernel void gelu_erf(global const float *x, global float *y, const unsigned int n)
{
    const size_t i = get_global_id(0);
    if (i >= n)
        return;
    float v = x[i];
    y[i] = 0.5f * v * (1.0f + erf(v * M_SQRT1_2_F));
}
