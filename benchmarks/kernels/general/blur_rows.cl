// The row pass of a separable filter, whose radius is an argument.
kernel void blur_rows(global float *out, global const float *in, constant float *taps,
                      int width, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f;
    for (int k = -radius; k <= radius; k++) {
        int column = x + k;
        if (column >= 0 && column < width)
            sum += in[y * width + column] * taps[radius + k];
    }
    out[y * width + x] = sum;
}
