// The log-likelihood of a logistic model, summed over each work-group in double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void log_likelihood(global const double *z, global const char *label, global double *partial,
                           local double *tmp)
{
    size_t g = get_global_id(0), l = get_local_id(0);
    double p = 1.0 / (1.0 + exp(-z[g]));
    tmp[l] = log(label[g] ? p : 1.0 - p);
    for (size_t s = get_local_size(0) / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s)
            tmp[l] += tmp[l + s];
    }
    if (l == 0)
        partial[get_group_id(0)] = tmp[0];
}
