// The median of nine pixels, by a network of exchanges.
#define ORDER(a, b) { ushort low = min(p[a], p[b]); p[b] = max(p[a], p[b]); p[a] = low; }

kernel void median_3x3(global ushort *out, global const ushort *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    ushort p[9];
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            p[3 * row + column] = in[clamp(y + row - 1, 0, height - 1) * width
                                     + clamp(x + column - 1, 0, width - 1)];
    ORDER(1, 2) ORDER(4, 5) ORDER(7, 8) ORDER(0, 1) ORDER(3, 4) ORDER(6, 7) ORDER(1, 2)
    ORDER(4, 5) ORDER(7, 8) ORDER(0, 3) ORDER(5, 8) ORDER(4, 7) ORDER(3, 6) ORDER(1, 4)
    ORDER(2, 5) ORDER(4, 7) ORDER(4, 2) ORDER(6, 4) ORDER(4, 2)
    out[y * width + x] = p[4];
}
