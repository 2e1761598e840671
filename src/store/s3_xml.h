/* S3's replies. */
#pragma once

#include "base/json.h"

/* The root's child elements as an object: one with children becomes an array, since it may repeat, of objects
 * with all the elements below it; any other becomes its text. The root's name is under "". NULL if the text is not XML.
 */
json_t *s3_xml_parse(const char *text, size_t length);

/* Sets the error that an S3 error reply stands for, in words that say what to do. Returns false. */
bool s3_explain(long status, const json_t *reply, const char *bucket, bool signed_in, GError **error);
