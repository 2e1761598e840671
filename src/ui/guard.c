#include "ui/guard.h"

#include <openssl/crypto.h>

#include "base/text.h"

bool guard_trusts_source(const char *host, const char *origin) {
    if (!host || !text_matches(host, "\\A(127\\.0\\.0\\.1|localhost|\\[::1])(:[0-9]{1,5})?\\z"))
        return false;
    g_autofree char *own = g_strconcat("http://", host, NULL);
    return !origin || text_equal(origin, own);
}

bool guard_accepts_token(const char *authorization, const char *token) {
    g_autofree char *expected = g_strconcat("Bearer ", token, NULL);
    return authorization && strlen(authorization) == strlen(expected) &&
           !CRYPTO_memcmp(authorization, expected, strlen(expected));
}
