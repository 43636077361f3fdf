// y = a*x + y: the smallest whole kernel, with two loads, one mad and a store.
//
// get_global_id is 64 bits wide in the LLVM IR, yet no Gen instruction here is: a buffer is
// reached through its binding table index and a 32-bit offset. `a` is the same for all lanes, so
// the mad reads it with the scalar region <0;0>.
kernel void saxpy(float a, global const float *x, global float *y)
{
    size_t i = get_global_id(0);
    y[i] = a * x[i] + y[i];
}
