// Encodes three bytes a work-item as Base64.
constant char table[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

kernel void base64_encode(global const uchar *in, global char *out, ulong size)
{
    size_t i = get_global_id(0) * 3, o = get_global_id(0) * 4;
    if (i >= size)
        return;
    uint v = in[i] << 16;
    if (i + 1 < size)
        v |= in[i + 1] << 8;
    if (i + 2 < size)
        v |= in[i + 2];
    out[o] = table[v >> 18];
    out[o + 1] = table[(v >> 12) & 63];
    out[o + 2] = i + 1 < size ? table[(v >> 6) & 63] : '=';
    out[o + 3] = i + 2 < size ? table[v & 63] : '=';
}
