// Adds a bias and applies a leaky ReLU to activations that are stored as halves.
kernel void bias_relu_half(global half *out, global const half *in, global const float *bias,
                           float leak)
{
    size_t feature = get_global_id(0);
    size_t i = get_global_id(1) * get_global_size(0) + feature;
    float value = vload_half(i, in) + bias[feature];
    vstore_half(value > 0.0f ? value : leak * value, i, out);
}
