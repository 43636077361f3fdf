// Probes for benchmarks/forms.py: what OpenCL C 2.0 adds to the messages.
kernel void in_place(read_write image2d_t image) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagei(image, at, read_imagei(image, at) + 1);
    work_group_barrier(CLK_IMAGE_MEM_FENCE);
    write_imagei(image, at, read_imagei(image, at.yx));
}

kernel void ordered(global atomic_int* flags, global int* out, int n) {
    local atomic_int shared;
    local int tile[64];
    int i = get_global_id(0);
    int* anywhere = out[i] > n ? (int*)tile + i : (int*)out + i;
    *anywhere += atomic_load_explicit(flags, memory_order_acquire, memory_scope_device);
    atomic_store_explicit(&shared, n, memory_order_release, memory_scope_work_group);
    out[i] = work_group_scan_inclusive_add(atomic_fetch_add(flags + i, tile[n]));
}
