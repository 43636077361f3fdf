// Sums the leaves that a row reaches in a forest of decision trees, and applies softplus.
typedef struct {
    short feature;
    ushort left;
    float threshold;
} Node;

kernel void tree_predict(global const Node *nodes, global const float *x, global float *score,
                         uint trees, uint per_tree, uint features)
{
    const size_t row = get_global_id(0);
    float sum = 0.f;
    for (size_t t = 0; t < trees; ++t) {
        global const Node *root = nodes + t * per_tree, *n = root;
        while (n->feature >= 0)
            n = root + n->left + (x[row * features + n->feature] > n->threshold);
        sum += n->threshold;
    }
    score[row] = log1p(exp(sum));
}
