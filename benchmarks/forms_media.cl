// Probes for benchmarks/forms.py: media blocks. They stand apart, as ocloc refuses them at SIMD32.
kernel void blocks(image2d_t a, write_only image2d_t b)
{
    int2 at = (int2)(get_group_id(0) * 64, get_group_id(1));
    intel_sub_group_block_write4(b, at, intel_sub_group_block_read4(a, at) + 1);
    intel_sub_group_block_write_us2(b, at, intel_sub_group_block_read_us2(a, at) + (ushort)1);
}
