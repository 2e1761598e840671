/* Fills the $(name)s in the objects of deploy/. Values go in as data, so no text can change an object's shape. */
#pragma once

#include "base/json.h"

/* Returns a filled copy. A string that is only "$(name)" becomes that value, of any type. Whatever refers to a null
 * value is left out, and so is a mapping whose `$if` names a value that is null, false or missing. A list's item
 * with `$each` is repeated for each item of the list that it names, as $(each), with that item's keys as names too. */
json_t *template_fill(const json_t *template, const json_t *values);
