#include "cli/printer.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/show.h"

void print_in_blocks(void) {
    static char buffer[65536];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
}

static bool print_raw_line(const char *line, size_t length) {
    return fwrite_unlocked(line, 1, length, stdout) == length && putchar_unlocked('\n') != EOF;
}

bool print_plain_line(const char *line, size_t length) {
    if (text_is_plain_ascii(line, length))
        return print_raw_line(line, length);
    g_autoptr(GString) plain = text_without_controls(line, length);
    return print_raw_line(plain->str, plain->len);
}

void printer_print(void *data, const char *line, size_t length, G_GNUC_UNUSED char end) {
    const Printer *printer = data;
    if (*printer->prefix && !g_str_has_prefix(line, printer->prefix))
        return;
    if ((printer->raw ? print_raw_line : print_plain_line)(line, length))
        return;
    if (errno != EPIPE)
        perror("mlt: cannot write the output");
    _exit(errno != EPIPE);
}

void print_object(const char *format, json_t *object, bool follows) {
    json_object_del(json_at(object, "metadata"), "managedFields");
    JSON_EACH (item, json_at(object, "items"))
        json_object_del(json_at(item, "metadata"), "managedFields");
    g_autofree char *text = show_as(format, object);
    printf("%s%s", follows && text_equal(format, "yaml") ? "---\n" : "", text);
}
