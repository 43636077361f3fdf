// One radix-4 pass of a Stockham FFT, over runs of `span` points that are already transformed.
float2 times(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

kernel void fft_radix4(global float2 *out, global const float2 *in, int span)
{
    int i = get_global_id(0), quarter = get_global_size(0);
    int k = i & (span - 1);
    float angle = -0.5f * M_PI_F * k / span;
    float2 w1 = (float2)(native_cos(angle), native_sin(angle));
    float2 w2 = times(w1, w1), w3 = times(w2, w1);
    float2 a = in[i], b = times(in[i + quarter], w1);
    float2 c = times(in[i + 2 * quarter], w2), d = times(in[i + 3 * quarter], w3);
    float2 even_sum = a + c, even_difference = a - c, odd_sum = b + d;
    float2 odd_difference = (float2)(b.y - d.y, d.x - b.x);
    out += 4 * (i - k) + k;
    out[0] = even_sum + odd_sum;
    out[span] = even_difference + odd_difference;
    out[2 * span] = even_sum - odd_sum;
    out[3 * span] = even_difference - odd_difference;
}
