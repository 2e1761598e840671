#pragma once

#include "base/json.h"

/* The CRD's schema of an MLTraining as a JSON Schema, draft 7, that refuses unknown fields as mlt does. */
json_t *editor_schema(void);
