// Loops that divide: a Collatz sequence, Euclid's algorithm and a sum of digits.
kernel void collatz_gcd(global const int *a, global int2 *out)
{
    int i = get_global_id(0);
    long n = a[i] + 1;
    int steps = 0;
    while (n != 1) {
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        steps++;
    }
    int x = a[i], y = steps;
    while (y != 0) {
        int t = x % y;
        x = y;
        y = t;
    }
    int digits = 0;
    for (int v = a[i]; v > 0; v /= 10)
        digits += v % 10;
    out[i] = (int2)(x, digits);
}
