// The Levenshtein distance from each word to a query, with one row of bytes.
#define L 12

kernel void edit_distance(global const char *words, global const uchar *lengths,
                          constant char *query, int qlen, global uchar *dist)
{
    const uint id = get_global_id(0);
    global const char *s = words + id * L;
    const int n = lengths[id];
    uchar row[L + 1];
    for (int j = 0; j <= n; j++)
        row[j] = j;
    for (int i = 1; i <= qlen; i++) {
        uchar diag = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            uchar up = row[j];
            row[j] = min(min(up + 1, row[j - 1] + 1), diag + (s[j - 1] != query[i - 1]));
            diag = up;
        }
    }
    dist[id] = row[n];
}
