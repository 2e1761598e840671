/* Where data is: a URI or a local path. A URI's path is taken as it is, without percent-decoding, as `aws s3` does. */
#pragma once

#include "base/error.h"

typedef enum {
    PLACE_LOCAL,
    PLACE_S3,
    PLACE_GOOGLE,
    PLACE_WEB,
    PLACE_CLAIM,
    PLACE_CONFIG_MAP, /* small code that `mlt submit` packed */
} PlaceKind;

typedef struct {
    PlaceKind kind;
    char *host; /* the bucket, claim, ConfigMap or server */
    char *path; /* below it, with no slash at either end; for PLACE_LOCAL the whole path */
} Place;

void place_clear(Place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

bool place_parse(const char *text, Place *place, GError **error);
/* For text that is known to parse. */
PlaceKind place_kind(const char *text);
bool place_is_bucket(PlaceKind kind);
char *place_join(const char *place, const char *below);
