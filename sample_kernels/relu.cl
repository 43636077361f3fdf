// A branch that lanes disagree on: cmp sets a flag, and if/else/endif park and wake the lanes.
//
// Both arms store, so LLVM cannot turn the branch into a select. The thread runs one arm and then
// the other, each under its own mask, and skips an arm that no lane wants.
kernel void relu(global int *values, global int *clipped)
{
    size_t i = get_global_id(0);
    if (values[i] < 8) {
        values[i] = 0;
        clipped[i] = 1;
    } else {
        values[i] -= 8;
    }
}
