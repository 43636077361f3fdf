// The gates of an LSTM layer, for one unit of one sequence a work-item.
inline float sigmoid(float x)
{
    return 1.0f / (1.0f + exp(-x));
}

kernel void lstm_cell(global const float *gates, global const float *bias, global float *c,
                      global float *h, int hidden)
{
    int j = get_global_id(0), b = get_global_id(1);
    global const float *g = gates + b * 4 * hidden;
    float in = sigmoid(g[j] + bias[j]);
    float forget = sigmoid(g[hidden + j] + bias[hidden + j]);
    float cand = tanh(g[2 * hidden + j] + bias[2 * hidden + j]);
    float out = sigmoid(g[3 * hidden + j] + bias[3 * hidden + j]);
    float cell = forget * c[b * hidden + j] + in * cand;
    c[b * hidden + j] = cell;
    h[b * hidden + j] = out * tanh(cell);
}
