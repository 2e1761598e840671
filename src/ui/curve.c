#include "ui/curve.h"

#include <math.h>

/* Epochs are printed with decimals. */
#define FIRST_WIDTH (1.0 / 16384)

typedef struct {
    double slot; /* the position divided by the curve's width, rounded down */
    double count, position, mean, least, most;
} Point;

struct Curve {
    GArray *points; /* by slot */
    double width, broken_at;
};

Curve *curve_new(void) {
    return g_memdup2(&(Curve){g_array_new(false, false, sizeof(Point)), FIRST_WIDTH, INFINITY}, sizeof(Curve));
}

void curve_free(Curve *curve) {
    if (curve)
        g_array_unref(curve->points);
    g_free(curve);
}

static Point *point_at(const Curve *curve, guint index) {
    return &g_array_index(curve->points, Point, index);
}

static void absorb(Point *point, const Point *other) {
    double share = other->count / (point->count + other->count);
    point->count += other->count;
    point->position += (other->position - point->position) * share;
    point->least = MIN(point->least, other->least);
    point->most = MAX(point->most, other->most);
    point->mean = CLAMP(point->mean * (1 - share) + other->mean * share, point->least, point->most);
}

static void widen(Curve *curve) {
    guint kept = 0;
    for (guint i = 0; i < curve->points->len; i++) {
        Point point = *point_at(curve, i);
        point.slot = floor(point.slot / 2);
        if (kept && point_at(curve, kept - 1)->slot == point.slot)
            absorb(point_at(curve, kept - 1), &point);
        else
            *point_at(curve, kept++) = point;
    }
    g_array_set_size(curve->points, kept);
    curve->width *= 2;
}

/* Of the first point in that slot or a later one. */
static guint index_of(const Curve *curve, double slot) {
    guint low = 0, high = curve->points->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (point_at(curve, middle)->slot < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void curve_add(Curve *curve, double position, double value) {
    if (!isfinite(value)) {
        curve->broken_at = MIN(curve->broken_at, position);
        return;
    }
    Point point = {floor(position / curve->width), 1, position, value, value, value};
    guint index = index_of(curve, point.slot);
    if (index < curve->points->len && point_at(curve, index)->slot == point.slot)
        absorb(point_at(curve, index), &point);
    else
        g_array_insert_val(curve->points, index, point);
    while (curve->points->len > CURVE_MOST_POINTS)
        widen(curve);
}

json_t *curve_to_json(const Curve *curve) {
    json_t *points = json_array();
    for (guint i = 0; i < curve->points->len; i++) {
        const Point *point = point_at(curve, i);
        json_array_append_new(points, json_pack("[ffff]", point->position, point->mean, point->least, point->most));
    }
    return json_pack("{s:o, s:o*}", "points", points, "brokenAt", json_real(curve->broken_at));
}
