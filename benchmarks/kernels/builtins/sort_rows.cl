// An insertion sort of one short row a work-item.
kernel void sort_rows(global int *data, global const int *lengths)
{
    global int *row = data + get_global_id(0) * 12;
    int n = lengths[get_global_id(0)];
    for (int i = 1; i < n; i++) {
        int key = row[i], j = i - 1;
        while (j >= 0 && row[j] > key) {
            row[j + 1] = row[j];
            j--;
        }
        row[j + 1] = key;
    }
}
