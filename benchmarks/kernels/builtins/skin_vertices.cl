// Moves each vertex by up to four bones, and finds the angle of its normal to the z axis.
typedef struct {
    float4 row[3];
} Bone;

kernel void skin_vertices(global const float3 *pos, global const float3 *normal,
                          global const ushort4 *ids, global const float4 *weights,
                          constant Bone *bones, global float3 *opos, global float *angle)
{
    uint v = get_global_id(0);
    ushort id[4];
    float w[4];
    vstore4(ids[v], 0, id);
    vstore4(weights[v], 0, w);
    float4 p = (float4)(pos[v], 1), n = (float4)(normal[v], 0);
    float3 rp = 0, rn = 0;
    for (int k = 0; k < 4; k++) {
        if (w[k] <= 0)
            continue;
        Bone b = bones[id[k]];
        rp += w[k] * (float3)(dot(b.row[0], p), dot(b.row[1], p), dot(b.row[2], p));
        rn += w[k] * (float3)(dot(b.row[0], n), dot(b.row[1], n), dot(b.row[2], n));
    }
    opos[v] = rp;
    angle[v] = acos(clamp(normalize(rn).z, -1.0f, 1.0f));
}
