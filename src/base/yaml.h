/* YAML as a tree that keeps each value's line and spelling, and its conversion to and from JSON. */
#pragma once

#include "base/json.h"

enum {
    YAML_NO_LINE = 0, /* of a node that was not read from a file */
    YAML_MAX_DEPTH = 64,
    YAML_MAX_ALIASED_BYTES = 1024 * 1024, /* what all aliases of a file may add to it */
};

typedef enum { YAML_SCALAR, YAML_LIST, YAML_MAP } YamlKind;

typedef struct YamlNode {
    YamlKind kind;
    int line;
    char *text;          /* scalar */
    bool plain;          /* scalar: unquoted, so its type is open */
    GPtrArray *children; /* list: the items; map: the values */
    GPtrArray *keys;     /* map: one scalar for each value, with merge keys resolved */
    size_t weight;       /* about its size in bytes with aliases written out */
    int height;
} YamlNode;

void yaml_node_unref(YamlNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlNode, yaml_node_unref)

/* The documents that are not empty. Errors read "NAME:LINE: what is wrong". */
GPtrArray *yaml_parse(const char *name, const char *text, size_t length, GError **error);
/* As yaml_parse, for text that must hold exactly one document. */
YamlNode *yaml_parse_one(const char *name, const char *text, size_t length, GError **error);

/* A map's value by key, or a list's item by its index as text. `line` gets the key's or the item's line. */
const YamlNode *yaml_child(const YamlNode *node, const char *key, int *line);

/* An empty collection for a NULL text, else a scalar. */
YamlNode *yaml_node_new(YamlKind kind, const char *text, bool plain);
/* A copy of a map or a list, with `child` in place of the one at `key`, or added after the last. A NULL child removes
 * that one. Nodes are never changed, since aliases share them. */
YamlNode *yaml_with_child(const YamlNode *node, const char *key, YamlNode *child);

/* How unquoted scalars are typed. */
typedef enum {
    YAML_AS_TEXT,    /* all are strings */
    YAML_AS_MODERN,  /* YAML 1.2 without hex and octal: 1e-4 is a number; no, 010 and 0x1F are strings */
    YAML_AS_KUBECTL, /* YAML 1.1: also yes, no, on, off, 0644 and 0x1F */
} YamlTyping;

json_t *yaml_to_json(const YamlNode *node, YamlTyping typing);
bool yaml_is_null(const YamlNode *node);
/* One document, with every string quoted that any reader might take for something else. */
char *yaml_from_json(const json_t *value);
