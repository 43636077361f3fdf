// The index of each key in a sorted table, or -1.
kernel void binary_search(global int *found, global const int *keys, global const int *table,
                          int length)
{
    int key = keys[get_global_id(0)];
    int low = 0, high = length - 1, index = -1;
    while (low <= high) {
        int middle = low + (high - low) / 2;
        int value = table[middle];
        if (value == key) {
            index = middle;
            break;
        }
        if (value < key)
            low = middle + 1;
        else
            high = middle - 1;
    }
    found[get_global_id(0)] = index;
}
