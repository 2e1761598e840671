#include "base/error.h"

G_DEFINE_QUARK(mlt_error, mlt_error)

void error_from_errno(GError **error, const char *format, ...) {
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *context = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, MLT_ERROR, cause == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "%s: %s", context, strerror(cause));
}

bool error_is(const GError *error, ErrorCode code) {
    return g_error_matches(error, MLT_ERROR, (int)code);
}

bool error_mark(GError **error, ErrorCode code) {
    if (error && *error) {
        (*error)->domain = MLT_ERROR;
        (*error)->code = (int)code;
    }
    return false;
}
