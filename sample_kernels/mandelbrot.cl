// The Mandelbrot set: a divergent loop with two ways out, which Gen writes as while and break.
//
// Work-item i is pixel (i % 16, i / 16) of a 16 by 16 picture. A thread is busy until the last of
// its lanes escapes.
#pragma OPENCL FP_CONTRACT OFF  // one rounding more or less moves pixels near the edge

kernel void mandelbrot(global int *rounds)
{
    int i = get_global_id(0);
    float re = (i % 16) * 0.1875f - 2.0f;
    float im = (i / 16 % 16) * 0.15625f - 1.25f;
    float x = 0.0f, y = 0.0f;
    int n;
    for (n = 0; n < 64; n++) {
        if (x * x + y * y > 4.0f)
            break;
        float next = x * x - y * y + re;
        y = 2.0f * x * y + im;
        x = next;
    }
    rounds[i] = n;
}
