#include "base/yaml.h"

#include <yaml.h>

#include "base/text.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

typedef struct {
    const char *name, *text;
    size_t length;
    yaml_parser_t parser;
    GHashTable *anchors;
    size_t aliased_bytes;
    GError **error;
} Reader;

static void node_clear(void *data) {
    YamlNode *node = data;
    g_free(node->text);
    g_clear_pointer(&node->children, g_ptr_array_unref);
    g_clear_pointer(&node->keys, g_ptr_array_unref);
}

void yaml_node_unref(YamlNode *node) {
    if (node)
        g_rc_box_release_full(node, node_clear);
}

static GPtrArray *node_list_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)yaml_node_unref);
}

G_GNUC_PRINTF(3, 4) static bool refuse(Reader *reader, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return FAIL(reader->error, ERROR_INPUT, "%s:%d: %s", reader->name, line, problem);
}

static int line_at(const Reader *reader, size_t offset) {
    int line = 1;
    for (size_t i = 0; i < MIN(offset, reader->length); i++)
        line += reader->text[i] == '\n';
    return line;
}

static bool next_event(Reader *reader, yaml_event_t *event) {
    yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(parser, event))
        return true;
    if (parser->error == YAML_READER_ERROR)
        return refuse(reader, line_at(reader, parser->problem_offset), "%s; save the file as UTF-8 text",
                      parser->problem);
    int line = (int)parser->problem_mark.line + 1;
    if (*parser->buffer.pointer == '\t')
        return refuse(reader, line, "a tab; YAML is indented with spaces");
    /* These two come with text that was copied from a page. */
    if (*parser->buffer.pointer == '`')
        return refuse(reader, line, "a backtick; leave out Markdown's fences, and quote a value that starts with one");
    const char *odd_space = memmem(reader->text, reader->length, ":\u00a0", strlen(":\u00a0"));
    if (odd_space && line_at(reader, (size_t)(odd_space - reader->text)) <= line)
        return refuse(reader, line_at(reader, (size_t)(odd_space - reader->text)),
                      "a no-break space after the colon; type a plain one");
    if (parser->context)
        return refuse(reader, line, "%s %s from line %zu", parser->problem, parser->context,
                      parser->context_mark.line + 1);
    return refuse(reader, line, "%s", parser->problem);
}

static void add_child(YamlNode *parent, YamlNode *key, YamlNode *child) {
    if (key)
        g_ptr_array_add(parent->keys, g_rc_box_acquire(key));
    g_ptr_array_add(parent->children, g_rc_box_acquire(child));
    parent->weight += child->weight + (key ? key->weight : 0);
    parent->height = MAX(parent->height, child->height + 1);
}

static YamlNode *read_node(Reader *reader, const yaml_event_t *event, int depth);

/* Reads the next node of a collection. At its end this succeeds and leaves `node` NULL. */
static bool read_next(Reader *reader, int depth, YamlNode **node) {
    g_auto(yaml_event_t) event = {0};
    if (!next_event(reader, &event))
        return false;
    if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT)
        return true;
    *node = read_node(reader, &event, depth);
    return *node != NULL;
}

static bool read_list(Reader *reader, YamlNode *list, int depth) {
    for (;;) {
        g_autoptr(YamlNode) item = NULL;
        if (!read_next(reader, depth, &item))
            return false;
        if (!item)
            return true;
        add_child(list, NULL, item);
    }
}

/* Adds the entries of `source`, a map or a list of maps, that `map` does not have yet. */
static bool merge(Reader *reader, YamlNode *map, GHashTable *seen, const YamlNode *source) {
    if (source->kind == YAML_SCALAR)
        return refuse(reader, source->line, "<< needs a mapping or a list of mappings");
    for (guint i = 0; i < source->children->len; i++) {
        if (source->kind == YAML_LIST) {
            if (!merge(reader, map, seen, source->children->pdata[i]))
                return false;
            continue;
        }
        YamlNode *key = source->keys->pdata[i];
        if (g_hash_table_insert(seen, key->text, key))
            add_child(map, key, source->children->pdata[i]);
    }
    return true;
}

static bool read_map(Reader *reader, YamlNode *map, int depth) {
    g_autoptr(GPtrArray) merged = node_list_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (;;) {
        g_autoptr(YamlNode) key = NULL;
        g_autoptr(YamlNode) value = NULL;
        if (!read_next(reader, depth, &key))
            return false;
        if (!key)
            break;
        if (key->kind != YAML_SCALAR)
            return refuse(reader, key->line, "a key must be text; quote a value that starts with { or [");
        if (!read_next(reader, depth, &value) || !value)
            return false;
        const YamlNode *earlier = g_hash_table_lookup(seen, key->text);
        if (earlier)
            return refuse(reader, key->line, "\"%s\" is already set on line %d", key->text, earlier->line);
        if (key->plain && text_equal(key->text, "<<")) {
            g_ptr_array_add(merged, g_steal_pointer(&value));
            continue;
        }
        g_hash_table_insert(seen, key->text, key);
        add_child(map, key, value);
    }
    return merge(reader, map, seen, &(YamlNode){.kind = YAML_LIST, .children = merged});
}

static bool read_scalar(Reader *reader, YamlNode *node, const yaml_event_t *event) {
    const char *tag = (const char *)event->data.scalar.tag;
    node->text = g_strdup((const char *)event->data.scalar.value);
    node->weight += event->data.scalar.length;
    node->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (strlen(node->text) != event->data.scalar.length)
        return refuse(reader, node->line, "text cannot hold a NUL character");
    if (!tag)
        return true;
    if (text_index(tag, WORDS(YAML_STR_TAG, YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_NULL_TAG)) < 0)
        return refuse(reader, node->line, "unknown tag %s; quote a value that starts with !", tag);
    node->plain = !text_equal(tag, YAML_STR_TAG);
    return true;
}

static YamlNode *read_alias(Reader *reader, const char *anchor, int line, int depth) {
    YamlNode *node = g_hash_table_lookup(reader->anchors, anchor);
    if (!node)
        refuse(reader, line, "no complete anchor &%s comes before this; quote a value that starts with *", anchor);
    else if ((reader->aliased_bytes += node->weight) > YAML_MAX_ALIASED_BYTES)
        refuse(reader, line, "aliases expand to more than the limit of 1 MiB");
    else if (depth + node->height > YAML_MAX_DEPTH)
        refuse(reader, line, "nested deeper than the limit of %d levels", YAML_MAX_DEPTH);
    else
        return g_rc_box_acquire(node);
    return NULL;
}

static YamlNode *read_node(Reader *reader, const yaml_event_t *event, int depth) {
    int line = (int)event->start_mark.line + 1;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, (const char *)event->data.alias.anchor, line, depth);

    g_autoptr(YamlNode) node = g_rc_box_new0(YamlNode);
    *node = (YamlNode){.line = line, .weight = 4};
    const yaml_char_t *anchor = NULL;
    bool ok;
    if (depth > YAML_MAX_DEPTH) {
        ok = refuse(reader, line, "nested deeper than the limit of %d levels", YAML_MAX_DEPTH);
    } else if (event->type == YAML_SCALAR_EVENT) {
        anchor = event->data.scalar.anchor;
        ok = read_scalar(reader, node, event);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = event->data.sequence_start.anchor;
        node->kind = YAML_LIST;
        node->children = node_list_new();
        ok = read_list(reader, node, depth + 1);
    } else {
        anchor = event->data.mapping_start.anchor;
        node->kind = YAML_MAP;
        node->children = node_list_new();
        node->keys = node_list_new();
        ok = read_map(reader, node, depth + 1);
    }
    if (!ok)
        return NULL;
    if (anchor)
        g_hash_table_insert(reader->anchors, g_strdup((const char *)anchor), g_rc_box_acquire(node));
    return g_steal_pointer(&node);
}

static bool read_documents(Reader *reader, GPtrArray *documents) {
    for (;;) {
        g_auto(yaml_event_t) event = {0};
        if (!next_event(reader, &event))
            return false;
        if (event.type == YAML_STREAM_END_EVENT)
            return true;
        if (event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        g_autoptr(YamlNode) root = NULL;
        if (!read_next(reader, 0, &root) || !root)
            return false;
        if (root->kind != YAML_SCALAR || *root->text)
            g_ptr_array_add(documents, g_steal_pointer(&root));
    }
}

GPtrArray *yaml_parse(const char *name, const char *text, size_t length, GError **error) {
    g_autoptr(GHashTable) anchors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)yaml_node_unref);
    g_autoptr(GPtrArray) documents = node_list_new();
    Reader reader = {.name = name, .text = text, .length = length, .anchors = anchors, .error = error};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, length);
    bool ok = read_documents(&reader, documents);
    yaml_parser_delete(&reader.parser);
    return ok ? g_steal_pointer(&documents) : NULL;
}

YamlNode *yaml_parse_one(const char *name, const char *text, size_t length, GError **error) {
    g_autoptr(GPtrArray) documents = yaml_parse(name, text, length, error);
    if (!documents)
        return NULL;
    if (documents->len == 1)
        return g_ptr_array_steal_index(documents, 0);
    if (documents->len == 0)
        FAIL(error, ERROR_INPUT, "%s:1: the file is empty", name);
    else
        FAIL(error, ERROR_INPUT, "%s:%d: a second document starts here; put each in a file of its own", name,
             ((YamlNode *)documents->pdata[1])->line);
    return NULL;
}

/* The number of its children if it has no such child. */
static guint index_of(const YamlNode *node, const char *key) {
    guint64 index = 0;
    if (!node->keys)
        return g_ascii_string_to_unsigned(key, 10, 0, node->children->len, &index, NULL) ? (guint)index
                                                                                         : node->children->len;
    while (index < node->keys->len && !text_equal(((YamlNode *)node->keys->pdata[index])->text, key))
        index++;
    return (guint)index;
}

const YamlNode *yaml_child(const YamlNode *node, const char *key, int *line) {
    if (!node || node->kind == YAML_SCALAR)
        return NULL;
    guint index = index_of(node, key);
    if (index == node->children->len)
        return NULL;
    if (line)
        *line = ((YamlNode *)(node->keys ? node->keys : node->children)->pdata[index])->line;
    return node->children->pdata[index];
}

YamlNode *yaml_node_new(YamlKind kind, const char *text, bool plain) {
    YamlNode *node = g_rc_box_new(YamlNode);
    *node = (YamlNode){kind,
                       YAML_NO_LINE,
                       g_strdup(text),
                       plain,
                       kind == YAML_SCALAR ? NULL : node_list_new(),
                       kind == YAML_MAP ? node_list_new() : NULL};
    return node;
}

YamlNode *yaml_with_child(const YamlNode *node, const char *key, YamlNode *child) {
    YamlNode *copy = yaml_node_new(node->kind, NULL, false);
    copy->line = node->line;
    g_autoptr(YamlNode) new_key = node->keys ? yaml_node_new(YAML_SCALAR, key, false) : NULL;
    if (new_key && child && child->line != YAML_NO_LINE)
        yaml_child(node, key, &new_key->line);
    for (guint i = 0, index = index_of(node, key); i <= node->children->len; i++) {
        if (i == index && child)
            add_child(copy, new_key, child);
        else if (i != index && i < node->children->len)
            add_child(copy, node->keys ? node->keys->pdata[i] : NULL, node->children->pdata[i]);
    }
    return copy;
}
