// Reorders a tensor from NCHW to NHWC, with 64-bit divisions.
kernel void permute_4d(global const short *in, global short *out, uint C, uint H, uint W)
{
    size_t i = get_global_id(0);
    size_t w = i % W, h = i / W % H, c = i / (W * H) % C, n = i / (W * H * C);
    out[((n * H + h) * W + w) * C + c] = in[i];
}
