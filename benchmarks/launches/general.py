"""Launches of the kernels in `kernels/general/`, which are of many kinds."""

import numpy as np
from numpy import float32, int32, uint8, uint32

from benchmarks.launches.common import GROUP, Inputs, Launch, LaunchSet, line, plane, sides, zeros
from gbetui import Local

LAUNCHES = LaunchSet()
launch = LAUNCHES.add


@launch
def saxpy(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [data.floats(n), data.floats(n), float32(2.5)], 1e-6)


@launch
def triad_float4(n: int, data: Inputs) -> Launch:
    b = data.floats(4 * n)
    c = data.floats(4 * n)
    return Launch(line(n), [zeros(4 * n), b, c, float32(3), uint32(n - 5)], 1e-6)


@launch
def dot_product(n: int, data: Inputs) -> Launch:
    x = data.floats(8 * n)
    y = data.floats(8 * n)
    return Launch(line(n), [zeros(n // GROUP), x, y, Local(4 * GROUP), uint32(8 * n)], 1e-5)


@launch
def prefix_sum(n: int, data: Inputs) -> Launch:
    outputs = zeros(n, int32), zeros(n // GROUP, int32)
    return Launch(line(n), [*outputs, data.integers(n, 1000), Local(4 * GROUP)])


@launch
def histogram(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [zeros(256, uint32), data.integers(16 * n, 256, uint8), int32(16 * n)])


@launch
def sgemm_naive(n: int, data: Inputs) -> Launch:
    (columns, rows) = sides(n)
    depth = int32(64)
    matrices = data.floats(n), data.floats(rows * depth), data.floats(depth * columns)
    return Launch(plane(n), [*matrices, columns, depth, float32(1.5), float32(0.5)], 1e-5)


@launch
def sgemm_tiled(n: int, data: Inputs) -> Launch:
    (columns, rows) = sides(n)
    depth = int32(64)
    matrices = zeros(n), data.floats(rows * depth), data.floats(depth * columns)
    return Launch(plane(n), [*matrices, columns, depth], 1e-5)


@launch
def transpose(n: int, data: Inputs) -> Launch:
    return Launch(plane(n), [zeros(n), data.floats(n), *sides(n)])


@launch
def gemv(n: int, data: Inputs) -> Launch:
    return Launch(
        line(n), [zeros(n), data.floats(64 * n), data.floats(64), int32(n), int32(64)], 1e-5
    )


@launch
def spmv_csr(n: int, data: Inputs) -> Launch:
    starts, columns = data.sparse_rows(n, 24)
    values = data.floats(columns.size)
    x = data.floats(n)
    return Launch(line(n), [zeros(n), starts, columns, values, x, int32(n)], 1e-5)


@launch
def heat_2d(n: int, data: Inputs) -> Launch:
    return Launch(plane(n), [zeros(n), data.floats(n, 0, 100), *sides(n), float32(0.2)], 1e-5)


@launch
def stencil_3d(n: int, data: Inputs) -> Launch:
    depth = 1 << (n.bit_length() - 1) // 3
    box = *sides(n // depth), int32(depth)
    sizes = tuple(map(int, box)), (8, 8, 4)
    return Launch(sizes, [zeros(n), data.floats(n), *box, float32(0.4), float32(0.1)], 1e-6)


@launch
def convolve_3x3(n: int, data: Inputs) -> Launch:
    return Launch(plane(n), [zeros(n), data.floats(n, 0), data.floats(9), *sides(n)], 1e-6)


@launch
def blur_rows(n: int, data: Inputs) -> Launch:
    taps = np.hanning(11).astype(float32) / 5
    return Launch(plane(n), [zeros(n), data.floats(n, 0), taps, sides(n)[0], int32(5)], 1e-6)


@launch
def sobel(n: int, data: Inputs) -> Launch:
    return Launch(plane(n), [zeros(n, uint8), data.integers(n, 128, uint8), *sides(n)])


@launch
def saturate_rgba(n: int, data: Inputs) -> Launch:
    pixels = data.integers(4 * n, 256, uint8)
    return Launch(line(n), [zeros(4 * n, uint8), pixels, float32(0.8), float32(1.2)], 1)


@launch
def resize_bilinear(n: int, data: Inputs) -> Launch:
    width, height = (side * 3 // 4 for side in sides(n))
    image = data.floats(width * height, 0)
    scale = float32(0.75)
    return Launch(plane(n), [zeros(n), image, width, height, scale, scale], 1e-6)


@launch
def median_3x3(n: int, data: Inputs) -> Launch:
    return Launch(plane(n), [zeros(n, np.uint16), data.integers(n, 4096, np.uint16), *sides(n)])


@launch
def game_of_life(n: int, data: Inputs) -> Launch:
    board = data.integers(n, 2, np.int8)
    return Launch(plane(n), [zeros(n, np.int8), board, *map(uint32, sides(n))])


@launch
def nbody(n: int, data: Inputs) -> Launch:
    vectors = data.floats(4 * n), data.floats(4 * n, 0), data.floats(4 * 64, 0)
    return Launch(line(n), [*vectors, int32(64), float32(0.01), float32(0.01)], 1e-5)


@launch
def black_scholes(n: int, data: Inputs) -> Launch:
    options = data.floats(n, 5, 30), data.floats(n, 1, 100), data.floats(n, 0.25, 10)
    return Launch(line(n), [zeros(n), zeros(n), *options, float32(0.02), float32(0.3)], 1e-4)


@launch
def mandelbrot(n: int, data: Inputs) -> Launch:
    return Launch(plane(n), [zeros(n, int32), float32(3 / sides(n)[0])])


@launch
def kmeans_assign(n: int, data: Inputs) -> Launch:
    points = data.integers(4 * n, 1000).astype(float32)  # whole, so that no rounding decides a tie
    points[3::4] = data.integers(n, 16).view(float32)
    centres = data.integers(3 * 16, 1000).astype(float32)
    return Launch(line(n), [points, zeros(1, int32), centres, int32(16)])


@launch
def bfs_step(n: int, data: Inputs) -> Launch:
    levels = data.integers(n, 4) - 1
    return Launch(line(n), [levels, zeros(1, int32), *data.sparse_rows(n, 12), int32(n), int32(2)])


@launch
def bitonic_step(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [data.integers(2 * n, 1 << 32, uint32), uint32(6), uint32(2)])


@launch
def binary_search(n: int, data: Inputs) -> Launch:
    table = np.sort(data.integers(4096, 8192))
    return Launch(line(n), [zeros(n, int32), data.integers(n, 8192), table, int32(table.size)])


@launch
def fft_radix4(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [zeros(8 * n), data.floats(8 * n), int32(64)], 1e-3)


@launch
def dct_8x8(n: int, data: Inputs) -> Launch:
    frequency, position = np.indices((8, 8))
    basis = (np.cos((2 * position + 1) * frequency * np.pi / 16) / 2).astype(float32)
    pixels = data.integers(n, 256, np.int16) - 128
    return Launch(plane(n, 8), [zeros(n), pixels, basis, sides(n)[0]], 1e-4)


@launch
def xorshift_hash(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [np.arange(n, dtype=uint32), int32(256)])


@launch
def chacha20(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [data.integers(count, 1 << 32, uint32) for count in (16 * n, 16)])


@launch
def crc32(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [zeros(n, uint32), data.integers(48 * n, 256, uint8), uint32(48)])


@launch
def monte_carlo_pi(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [zeros(n, uint32), data.integers(n, 1 << 32, uint32), int32(64)], 1)


@launch
def softmax(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [zeros(10 * n), data.floats(10 * n, -8, 8), int32(10)], 1e-6)


@launch
def layer_norm(n: int, data: Inputs) -> Launch:
    rows = data.floats(8 * n)
    weights = (data.floats(512), data.floats(512))
    return Launch(line(n, 64), [zeros(8 * n), rows, *weights, int32(512), float32(1e-5)], 1e-5)


@launch
def max_pool(n: int, data: Inputs) -> Launch:
    width = 14
    count = n - n % (3 * width)
    return Launch(line(n), [zeros(count), data.floats(4 * count), int32(width), int32(count)])


@launch
def ray_spheres(n: int, data: Inputs) -> Launch:
    ranges = (-3, 3), (-3, 3), (6, 10), (0.5, 1.2)
    spheres = np.column_stack([data.floats(12, *each) for each in ranges])
    light = np.array([0.48, 0.6, -0.64, 0], float32).tobytes()
    grazing_rays = 2e-5
    return Launch(plane(n), [zeros(n), spheres, int32(12), light], 1e-2, grazing_rays)


@launch
def top_k(n: int, data: Inputs) -> Launch:
    return Launch(line(n), [zeros(8 * n), data.floats(32 * n, 0), int32(32)])


@launch
def hash_probe64(n: int, data: Inputs) -> Launch:
    table = data.integers(4096, 1 << 64, np.uint64) * data.integers(4096, 2, np.uint64)
    keys = data.random.choice(table, n)
    return Launch(line(n), [zeros(n, np.int64), keys, table, np.uint64(table.size - 1)])


@launch
def lorenz_double(n: int, data: Inputs) -> Launch:
    points = data.doubles(3 * n, -15, 15)
    return Launch(line(n), [points, np.float64(0.005), int32(32)], 1e-11)


@launch
def bias_relu_half(n: int, data: Inputs) -> Launch:
    halves = zeros(n, np.float16), data.floats(n, -4, 4).astype(np.float16)
    return Launch(plane(n), [*halves, data.floats(sides(n)[0]), float32(0.125)])
