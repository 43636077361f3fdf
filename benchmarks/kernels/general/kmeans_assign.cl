// Gives each point to its nearest centre, and counts the points that moved.
typedef struct { float x, y, z; int cluster; } Point;
typedef struct { float x, y, z; } Centre;

kernel void kmeans_assign(global Point *points, global int *moved, global const Centre *centres,
                          int centre_count)
{
    global Point *point = &points[get_global_id(0)];
    float least = FLT_MAX;
    int nearest = 0;
    for (int c = 0; c < centre_count; c++) {
        float dx = point->x - centres[c].x, dy = point->y - centres[c].y;
        float dz = point->z - centres[c].z;
        float squared = dx * dx + dy * dy + dz * dz;
        if (squared < least) {
            least = squared;
            nearest = c;
        }
    }
    if (point->cluster != nearest) {
        point->cluster = nearest;
        atomic_inc(moved);
    }
}
