/* Libraries return a GError; only the top of a command prints one. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MLT_ERROR mlt_error_quark()
GQuark mlt_error_quark(void);

typedef enum {
    ERROR_FAILED,
    ERROR_INPUT,     /* the user's mistake: exit status 2 */
    ERROR_TRANSIENT, /* trying again may help */
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,
    ERROR_TOO_LARGE,
    ERROR_DAMAGED, /* the bytes are there, and wrong */
} ErrorCode;

/* Both set the error and evaluate to false, for `return FAIL(...)`. */
#define FAIL(error, code, ...)                                                                                         \
    ({                                                                                                                 \
        g_set_error(error, MLT_ERROR, code, __VA_ARGS__);                                                              \
        false;                                                                                                         \
    })
#define FAIL_ERRNO(error, ...)                                                                                         \
    ({                                                                                                                 \
        error_from_errno(error, __VA_ARGS__);                                                                          \
        false;                                                                                                         \
    })

void error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_is(const GError *error, ErrorCode code);

/* Changes what kind of error it is. Returns false. */
bool error_mark(GError **error, ErrorCode code);
