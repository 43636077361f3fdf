// The great-circle distance and the bearing from one place to each of many.
typedef struct {
    float lat, lon;
} Place;

kernel void haversine(global const Place *p, global float2 *out, float lat0, float lon0, int n)
{
    int id = get_global_id(0);
    if (id < n) {
        float a = radians(p[id].lat), b = radians(lat0), dl = radians(p[id].lon - lon0);
        float s = sin((a - b) / 2), t = sin(dl / 2);
        float h = s * s + cos(a) * cos(b) * t * t;
        out[id] = (float2)(2 * 6371.0f * asin(sqrt(h)),
                           atan2(sin(dl) * cos(a), cos(b) * sin(a) - sin(b) * cos(a) * cos(dl)));
    }
}
