// The least values of each row, kept in order in a private array.
#define K 8

kernel void top_k(global float *least, global const float *distances, int candidates)
{
    int row = get_global_id(0);
    float best[K];
    for (int i = 0; i < K; i++)
        best[i] = FLT_MAX;
    for (int c = 0; c < candidates; c++) {
        float value = distances[row * candidates + c];
        if (value >= best[K - 1])
            continue;
        int place = K - 1;
        for (; place > 0 && best[place - 1] > value; place--)
            best[place] = best[place - 1];
        best[place] = value;
    }
    for (int i = 0; i < K; i++)
        least[row * K + i] = best[i];
}
