#include "spec/quantity.h"

#include <math.h>

#include "base/text.h"

double quantity_parse(const char *text) {
    if (!text_matches(text, "^([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]{1,2}|[KMGTPE]i|[mkMGTPE])?$"))
        return -1;
    char *suffix = NULL;
    double number = g_ascii_strtod(text, &suffix);
    int binary = text_index(suffix, WORDS("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"));
    int decimal = text_index(suffix, WORDS("m", "", "k", "M", "G", "T", "P", "E"));
    return number * (binary >= 0 ? pow(1024, binary) : pow(1000, decimal - 1));
}
