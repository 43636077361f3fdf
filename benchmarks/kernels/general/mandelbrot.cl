// The Mandelbrot set. Without contraction, every compiler must give the same counts.
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global int *counts, float pitch)
{
    int column = get_global_id(0), row = get_global_id(1);
    float real = column * pitch - 2.0f, imaginary = row * pitch - 1.5f;
    float x = 0, y = 0;
    int count = 0;
    while (count < 256 && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + real;
        y = 2.0f * x * y + imaginary;
        x = next;
        count++;
    }
    counts[row * get_global_size(0) + column] = count;
}
