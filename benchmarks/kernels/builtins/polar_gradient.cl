// The magnitude of an image's gradient, and which of eight directions is nearest.
kernel void polar_gradient(global const float *img, global float *mag, global uchar *bin, int w,
                           int h)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x == 0 || y == 0 || x == w - 1 || y == h - 1) {
        mag[y * w + x] = 0;
        bin[y * w + x] = 0;
        return;
    }
    float gx = img[y * w + x + 1] - img[y * w + x - 1],
          gy = img[(y + 1) * w + x] - img[(y - 1) * w + x];
    mag[y * w + x] = hypot(gx, gy);
    bin[y * w + x] = (int)round((atan2(gy, gx) + M_PI_F) * 4 / M_PI_F) % 8;
}
