/* One metric over a job's course, in bounded memory. Pure.
 * Values at one position, or at near ones once there are many, become one point that keeps their mean and extremes.
 * So they may come in any order: from several ranks, from repeated steps, or from two copies of a log. */
#pragma once

#include "base/json.h"

enum { CURVE_MOST_POINTS = 600 };

typedef struct Curve Curve;

Curve *curve_new(void);
void curve_free(Curve *curve);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Curve, curve_free)

/* `position` is finite and not negative. */
void curve_add(Curve *curve, double position, double value);
/* {points: [[position, mean, least, most]], brokenAt: the first position of a NaN or an infinity, if any} */
json_t *curve_to_json(const Curve *curve);
