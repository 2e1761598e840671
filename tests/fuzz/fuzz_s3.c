/* The body of a store's reply. */
#include "fuzz.h"

#include "store/s3_xml.h"

void fuzz(const char *text, size_t length) {
    g_autoptr(json_t) reply = s3_xml_parse(text, length);
    g_assert(!reply || json_text_at(reply, ""));
    for (const long *status = (const long[]){200, 301, 400, 403, 503, 0}; *status; status++) {
        g_autoptr(GError) error = NULL;
        bool accepted = s3_explain(*status, reply, "bucket", true, &error);
        assert_either(accepted, error);
    }
}
