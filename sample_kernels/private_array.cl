// A private array and a constant table, both indexed by a variable.
//
// Registers cannot be indexed lane by lane, so `slots` lives in private memory: each lane works
// out its own stack pointer and uses 64-bit (A64) messages. The table's address is a relocation,
// which the driver fills in when it loads the binary.
constant uchar ORDER[8] = {5, 2, 7, 0, 3, 6, 1, 4};

kernel void shuffle_digits(global uint *numbers)
{
    size_t i = get_global_id(0);
    uint slots[8];
    for (int k = 0; k < 8; k++)
        slots[k] = numbers[i] >> 4 * k & 15;

    uint result = 0;
    for (int k = 0; k < 2; k++)
        result = result << 4 | slots[ORDER[(i + k) % 8]];
    numbers[i] = result;
}
