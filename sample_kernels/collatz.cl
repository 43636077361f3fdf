// Steps of the Collatz sequence: a loop that each lane leaves at its own time.
//
// `steps` is the same in all lanes that are still looping, so the loop counts it in one lane.
// After the loop it differs from lane to lane, so each round also copies it under the mask.
kernel void collatz(global uint *out)
{
    uint n = get_global_id(0) + 1;
    uint steps = 0;
    while (n != 1) {
        n = n & 1 ? 3 * n + 1 : n / 2;
        steps++;
    }
    out[get_global_id(0)] = steps;
}
