// One step of the Adam optimiser, on four weights a work-item.
struct Params {
    float lr, beta1, beta2, eps;
    int step;
};

kernel void adam_update(global float4 *w, global const float4 *grad, global float4 *m,
                        global float4 *v, struct Params p)
{
    size_t i = get_global_id(0);
    float4 g = grad[i];
    m[i] = p.beta1 * m[i] + (1 - p.beta1) * g;
    v[i] = p.beta2 * v[i] + (1 - p.beta2) * g * g;
    float4 mh = m[i] / (1 - pown(p.beta1, p.step)), vh = v[i] / (1 - pown(p.beta2, p.step));
    w[i] -= p.lr * mh / (sqrt(vh) + p.eps);
}
