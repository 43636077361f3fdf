// Unfolds the patches of an image into columns, so that a convolution is a matrix product.
kernel void im2col(const int n, global const float *im, const int height, const int width,
                   const int ksize, const int pad, const int stride, const int height_col,
                   const int width_col, global float *col)
{
    for (int index = get_global_id(0); index < n; index += get_global_size(0)) {
        int w_out = index % width_col;
        int h_index = index / width_col;
        int h_out = h_index % height_col;
        int channel_in = h_index / height_col;
        int channel_out = channel_in * ksize * ksize;
        int h_in = h_out * stride - pad, w_in = w_out * stride - pad;
        global float *dst = col + (channel_out * height_col + h_out) * width_col + w_out;
        global const float *src = im + (channel_in * height + h_in) * width + w_in;
        for (int i = 0; i < ksize; ++i)
            for (int j = 0; j < ksize; ++j) {
                int h = h_in + i, w = w_in + j;
                *dst = (h >= 0 && w >= 0 && h < height && w < width) ? src[i * width + j] : 0;
                dst += height_col * width_col;
            }
    }
}
