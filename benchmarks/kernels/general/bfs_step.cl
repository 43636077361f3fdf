// One level of a breadth-first search: the frontier claims its unvisited neighbours.
#define UNVISITED -1

kernel void bfs_step(global int *levels, global int *visited_count, global const int *edge_starts,
                     global const int *edges, int node_count, int level)
{
    int node = get_global_id(0);
    if (node >= node_count || levels[node] != level)
        return;
    for (int edge = edge_starts[node]; edge < edge_starts[node + 1]; edge++) {
        int neighbour = edges[edge];
        if (atomic_cmpxchg(&levels[neighbour], UNVISITED, level + 1) == UNVISITED)
            atomic_inc(visited_count);
    }
}
