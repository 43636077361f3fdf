// When a multiply and an add become one mad, and when they may not.
//
// Gen's mad computes src0 + src1 * src2, and negating a source is free. Fusing skips a rounding,
// so it needs permission: one expression has it, two statements do not. Try -cl-mad-enable.
kernel void fused(global const float *a, global const float *b, global const float *c,
                  global float *sum, global float *less, global float *from)
{
    size_t i = get_global_id(0);
    float x = a[i], y = b[i], z = c[i];
    sum[i] = x * y + z;
    less[i] = y * z - x;  // the addend is negated
    from[i] = y - x * z;  // a factor is negated
}

kernel void separate(global const float *a, global const float *b, global float *out)
{
    size_t i = get_global_id(0);
    float product = a[i] * b[i];
    out[i] = product - 1.5f;
}
