#pragma once

/* The value of a Kubernetes quantity such as "500m" or "16Gi"; negative if the text is none. */
double quantity_parse(const char *text);
