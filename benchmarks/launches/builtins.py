"""Launches of the kernels in `kernels/builtins/`: math builtins, 64-bit and byte arithmetic."""

import struct

import numpy as np
from numpy import float16, float32, float64, int8, int16, int32, uint8, uint16, uint32, uint64

from benchmarks.launches.common import PADDING, Inputs, Launch, LaunchSet, line, plane, sides, zeros
from gbetui import Local

LAUNCHES = LaunchSet()
launch = LAUNCHES.add

GROUP = 64
FLOAT3 = np.dtype([("xyz", float32, 3), (PADDING, float32)])
NODE = np.dtype([("feature", int16), ("left", uint16), ("threshold", float32)])
PARTICLE = np.dtype(
    [
        ("pos", float32, 4),
        ("vel", float32, 4),
        ("mass", float32),
        ("alive", int32),
        ("age", uint32),
        ("drag", float32),
    ]
)


@launch
def gelu_erf(n: int, data: Inputs) -> Launch:
    return Launch(line(n, GROUP), [data.floats(n, -4, 4), zeros(n), uint32(n)], {1: 2e-6})


@launch
def lstm_cell(n: int, data: Inputs) -> Launch:
    hidden = sides(n)[0]
    gates = data.floats(4 * n, -3, 3)
    bias = data.floats(4 * int(hidden))
    return Launch(plane(n), [gates, bias, data.floats(n), zeros(n), hidden], 1e-6)


@launch
def haversine(n: int, data: Inputs) -> Launch:
    places = data.floats(2 * n, -80, 80)
    origin = (float32(48), float32(2))
    # The bearing of a place near the origin comes from a difference that cancels.
    return Launch(line(n, GROUP), [places, zeros(2 * n), *origin, int32(n)], {1: 1e-4})


@launch
def im2col(n: int, data: Inputs) -> Launch:
    side, window, pad, stride = map(int32, (16, 3, 1, 1))
    shape = side, side, window, pad, stride, side, side
    return Launch(line(n, GROUP), [int32(n), data.floats(n), *shape, zeros(9 * n)])


@launch
def nv12_to_rgb(n: int, data: Inputs) -> Launch:
    luma = data.integers(n, 256, uint8)
    chroma = data.integers(n, 256, uint8)
    return Launch(plane(n), [luma, chroma, zeros(3 * n, uint8), *sides(n)])


@launch
def sha1_block(n: int, data: Inputs) -> Launch:
    return Launch(line(n, GROUP), [data.integers(16 * n, 1 << 32, uint32), zeros(5 * n, uint32)])


@launch
def mod_pow(n: int, data: Inputs) -> Launch:
    bases = data.integers(n, 1 << 32, uint32)
    exponent = uint64(1237)
    prime = uint64(4294967291)
    return Launch(line(n, GROUP), [bases, zeros(n, uint64), exponent, prime])


@launch
def permute_4d(n: int, data: Inputs) -> Launch:
    shape = map(uint32, (4, 8, 8))
    return Launch(line(n, GROUP), [data.integers(n, 30000, int16), zeros(n, int16), *shape])


@launch
def particle_step(n: int, data: Inputs) -> Launch:
    particles = data.floats(12 * n, 0.1).view(PARTICLE)
    particles["pos"][:, 1] -= 0.3  # some are below the floor
    particles["alive"] = data.integers(n, 8)
    particles["age"] = data.integers(n, 110)
    gravity = struct.pack("4f", 0, -9.8, 0, 0)
    return Launch(line(n, GROUP), [particles, gravity, float32(0.01)], 1e-6)


@launch
def stack_vm(n: int, data: Inputs) -> Launch:
    push, dup, add, mul, xor, negate, skip_if_odd, nop = range(8)
    code = [dup, push, 7, mul, add, skip_if_odd, negate, dup, push, 9, xor, mul, nop] * 3
    program = np.array(code, uint8), int32(len(code))
    return Launch(line(n, GROUP), [*program, data.integers(n, 1000), zeros(n, int32)])


@launch
def edit_distance(n: int, data: Inputs) -> Launch:
    words = data.integers(12 * n, 4, int8)
    lengths = 4 + data.integers(n, 9, uint8)
    query = data.integers(8, 4, int8)
    return Launch(line(n, GROUP), [words, lengths, query, int32(query.size), zeros(n, uint8)])


@launch
def lbm_d2q9(n: int, data: Inputs) -> Launch:
    return Launch(plane(n), [data.floats(9 * n, 0.1), zeros(9 * n), *sides(n), float32(1.2)], 1e-6)


@launch
def lennard_jones(n: int, data: Inputs) -> Launch:
    atoms = zeros(4 * n, float64), data.doubles(4 * n)
    neighbours = data.integers(16 * n, n), int32(16)
    # Large forces from opposite sides cancel.
    return Launch(line(n, GROUP), [*atoms, *neighbours, float64(2), int32(n)], {0: 1e-10})


@launch
def kepler_double(n: int, data: Inputs) -> Launch:
    anomalies = data.doubles(n, 0, 6.2)
    eccentricities = data.doubles(n, 0, 0.7)
    return Launch(line(n, GROUP), [anomalies, eccentricities, zeros(n, float64)], 2e-15)


@launch
def log_likelihood(n: int, data: Inputs) -> Launch:
    samples = data.doubles(n, -4, 4), data.integers(n, 2, int8)
    return Launch(line(n, GROUP), [*samples, zeros(n // GROUP, float64), Local(8 * GROUP)], 1e-14)


@launch
def tone_map(n: int, data: Inputs) -> Launch:
    radiance = data.floats(4 * n, 0, 2).astype(float16)
    return Launch(plane(n), [radiance, zeros(4 * n, uint8), float32(1.3), float32(2.2)], {1: 1})


@launch
def rgb_to_hsv(n: int, data: Inputs) -> Launch:
    pixels = data.integers(4 * n, 256, uint8)
    # The hue of a pixel that is nearly grey is a quotient of differences that cancel.
    return Launch(line(n, GROUP), [pixels, zeros(3 * n), int32(n)], 1e-4)


@launch
def compact_stream(n: int, data: Inputs) -> Launch:
    outputs = zeros(n, int32), zeros(1, int32), np.array([0, 9999], int32)
    return Launch(line(n, GROUP), [data.integers(n, 1000), *outputs, int32(600)])


@launch
def deposit_charge(n: int, data: Inputs) -> Launch:
    width, height = sides(n)
    # In 256ths, so that the sums are exact in whatever order the atomics come.
    positions = data.integers(2 * n, 256 * (int(height) - 1)).astype(float32) / 256
    return Launch(line(n, GROUP), [positions, zeros(n), width])


@launch
def int8_dense(n: int, data: Inputs) -> Launch:
    (columns, rows) = map(int, sides(n))
    vectors = 8
    inputs, weights = (
        data.integers(16 * vectors * count, 256, uint8).view(int8) for count in (rows, columns)
    )
    bias = data.integers(columns, 999)
    scale = (int32(1518500250), int32(40))
    return Launch(plane(n), [inputs, weights, bias, zeros(n, int8), int32(vectors), *scale])


@launch
def base64_encode(n: int, data: Inputs) -> Launch:
    message = data.integers(3 * n, 256, uint8)
    return Launch(line(n, GROUP), [message, zeros(4 * n, uint8), uint64(message.size - 1)])


@launch
def bilateral(n: int, data: Inputs) -> Launch:
    radius = int32(2)
    sigmas = (float32(1.5), float32(0.4))
    return Launch(plane(n), [data.floats(n), zeros(n), *sides(n), radius, *sigmas], 1e-6)


@launch
def block_match(n: int, data: Inputs) -> Launch:
    width, height = map(int, sides(n))
    pitch = width + 16
    left, right = (data.integers(pitch * (height + 4), 256, uint8) for _ in range(2))
    return Launch(plane(n), [left, right, zeros(n, uint16), int32(pitch)])


@launch
def perlin_fbm(n: int, data: Inputs) -> Launch:
    return Launch(plane(n), [zeros(n), float32(0.037), int32(5)], 1e-6)


@launch
def adam_update(n: int, data: Inputs) -> Launch:
    weights = data.floats(4 * n)
    gradients = data.floats(4 * n)
    moments = data.floats(4 * n), data.floats(4 * n, 0)
    parameters = struct.pack("4fi", 0.01, 0.9, 0.99, 1e-8, 7)
    return Launch(line(n, GROUP), [weights, gradients, *moments, parameters], 1e-6)


@launch
def skin_vertices(n: int, data: Inputs) -> Launch:
    vertices = data.floats(4 * n), data.floats(4 * n)
    ids = data.integers(4 * n, 32, uint16)
    weights = data.floats(4 * n, 0.01)
    weights[3::4] *= -1  # the fourth bone is skipped
    bones = data.floats(12 * 32)
    outputs = (zeros(n, FLOAT3), zeros(n))
    # Near 1, acos turns an error of one ulp into 3.5e-4.
    return Launch(line(n, GROUP), [*vertices, ids, weights, bones, *outputs], {5: 1e-6, 6: 1e-3})


@launch
def tree_predict(n: int, data: Inputs) -> Launch:
    trees = 8
    per_tree = 63
    features = 8
    nodes = np.zeros((trees, per_tree), NODE)
    nodes["feature"].flat = data.integers(nodes.size, features)
    nodes["feature"][:, per_tree // 2 :] = nodes["feature"][:, 9::4] = -1  # leaves, some early
    nodes["left"] = 2 * np.arange(per_tree) + 1
    nodes["threshold"].flat = data.floats(nodes.size)
    rows = data.floats(features * n)
    shape = map(uint32, (trees, per_tree, features))
    return Launch(line(n, GROUP), [nodes.ravel(), rows, zeros(n), *shape], 1e-6)


@launch
def collatz_gcd(n: int, data: Inputs) -> Launch:
    return Launch(line(n, GROUP), [data.integers(n, 5000), zeros(2 * n, int32)])


@launch
def morton_voxels(n: int, data: Inputs) -> Launch:
    sizes = ((8, 8, n // 64), (4, 4, 4))
    outputs = (zeros(n, uint64), zeros(n, uint8))
    return Launch(sizes, [data.integers(n, 1000, uint16), *outputs, uint16(300)])


@launch
def cholesky_small(n: int, data: Inputs) -> Launch:
    return Launch(line(n, GROUP), [data.floats(25 * n), data.floats(5 * n)], 1e-6)


@launch
def fir_short(n: int, data: Inputs) -> Launch:
    samples = data.integers(2 * n + 256, 19998, int16) - 9999
    taps = data.integers(16, 9999, int16)
    return Launch(line(n, GROUP), [samples, taps, zeros(2 * n, int16)])


@launch
def box_muller_half(n: int, data: Inputs) -> Launch:
    states = data.integers(n, 1 << 62, uint64)
    one_ulp = 2**-10
    return Launch(line(n, GROUP), [states, zeros(2 * n, float16), float32(1)], {1: one_ulp})


@launch
def polar_gradient(n: int, data: Inputs) -> Launch:
    # In 128ths, so that no angle is near enough to the edge of a bin for rounding to decide.
    image = data.integers(n, 256).astype(float32) / 128 - 1
    return Launch(plane(n), [image, zeros(n), zeros(n, uint8), *sides(n)], 1e-6)


@launch
def sort_rows(n: int, data: Inputs) -> Launch:
    return Launch(line(n, GROUP), [data.integers(12 * n, 1000), data.integers(n, 13)])
