// 64 floats stay live around the loop.
kernel void crowd(global float16 *data, int rounds)
{
    global float16 *mine = data + 4 * get_global_id(0);
    float16 a = mine[0], b = mine[1], c = mine[2], d = mine[3];
    for (int round = 0; round < rounds; round++) {
        a += d;
        b -= a;
        c += b;
        d -= c;
    }
    mine[0] = a + b + c + d;
}
