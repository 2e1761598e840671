/* The commands that print a document about mlt itself: man and schema. */
#include <stdio.h>

#include "cli/help.h"
#include "cli/printer.h"
#include "spec/editor_schema.h"

bool man_command(Invocation *call, GError **error) {
    g_autofree char *page = command_parse(call, NULL, error) ? help_man_page() : NULL;
    if (page)
        fputs(page, stdout);
    return page != NULL;
}

bool schema_command(Invocation *call, GError **error) {
    g_autoptr(json_t) schema = command_parse(call, NULL, error) ? editor_schema() : NULL;
    if (schema)
        print_object("json", schema, false);
    return schema != NULL;
}
