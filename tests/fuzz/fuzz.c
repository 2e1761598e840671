/* libFuzzer's entry points. Changing bytes mostly breaks JSON or YAML, so those are changed value by value too. */
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/yaml.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);

#define ODD_VALUES                                                                                                     \
    "[null, true, false, 0, 1, -1, 2, 65536, 2147483647, -2147483648, 9223372036854775807, -9223372036854775808, "     \
    "0.5, 1e300, \"\", \"..\", \"/\", \"\\u001b[2J\", [], [null], {}, {\"\": {}}]"

enum { LONGEST_STRING = 256 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    g_autofree char *text = g_malloc0(length + 1);
    memcpy(text, bytes, length);
    fuzz(text, length);
    return 0;
}

void assert_either(bool accepted, const GError *error) {
    g_assert(accepted ? !error : error != NULL);
}

void assert_printable(const char *text) {
    g_assert(text && g_utf8_validate(text, -1, NULL));
    for (; *text; text = g_utf8_next_char(text))
        g_assert(!g_unichar_iscntrl(g_utf8_get_char(text)));
}

void assert_survives_yaml(const json_t *object) {
    g_autofree char *text = yaml_from_json(object);
    g_autoptr(YamlNode) again = yaml_parse_one("written", text, strlen(text), NULL);
    for (YamlTyping typing = YAML_AS_MODERN; typing <= YAML_AS_KUBECTL; typing++) {
        g_autoptr(json_t) read = again ? yaml_to_json(again, typing) : NULL;
        g_assert(json_equal(read, object));
    }
}

const char *fuzz_file(const char *text, size_t length) {
    static char path[32];
    static int fd = -1;
    fd_close(&fd);
    fd = memfd_create("fuzz", MFD_CLOEXEC);
    g_assert(fd_write_all(fd, text, length));
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

typedef struct {
    json_t *parent, *value;
    const char *key; /* NULL in an array */
    size_t index;
} Slot;

static void collect_slots(json_t *parent, GArray *slots) {
    Slot slot = {parent};
    json_array_foreach (parent, slot.index, slot.value) {
        g_array_append_val(slots, slot);
        collect_slots(slot.value, slots);
    }
    json_object_foreach (parent, slot.key, slot.value) {
        g_array_append_val(slots, slot);
        collect_slots(slot.value, slots);
    }
}

static const Slot *any_slot(const GArray *slots, GRand *random) {
    return &g_array_index(slots, Slot, g_rand_int(random) % slots->len);
}

static json_t *value_in_place_of(const json_t *old, const GArray *slots, GRand *random) {
    if (json_is_string(old) && g_rand_boolean(random)) {
        char text[LONGEST_STRING + 1] = "";
        g_strlcpy(text, json_string_value(old), sizeof text);
        text[LLVMFuzzerMutate((uint8_t *)text, strlen(text), LONGEST_STRING)] = '\0';
        return json_text(text);
    }
    if (g_rand_boolean(random))
        return json_deep_copy(any_slot(slots, random)->value);
    g_autoptr(json_t) odd = json_loads(ODD_VALUES, 0, NULL);
    return json_incref(json_array_get(odd, g_rand_int(random) % json_array_size(odd)));
}

static void change_one_value(const GArray *slots, GRand *random) {
    const Slot *slot = any_slot(slots, random), *other = any_slot(slots, random);
    enum { REMOVE, ADD, REPLACE } change = MIN(g_rand_int(random) % 5, REPLACE);
    if (change == REMOVE && slot->key)
        json_object_del(slot->parent, slot->key);
    else if (change == REMOVE)
        json_array_remove(slot->parent, slot->index);
    else if (change == ADD && slot->key)
        json_object_set_new(slot->parent, other->key ? other->key : "", json_deep_copy(other->value));
    else if (change == ADD)
        json_array_insert_new(slot->parent, g_rand_int(random) % json_array_size(slot->parent),
                              json_deep_copy(slot->value));
    else if (slot->key)
        json_object_set_new(slot->parent, slot->key, value_in_place_of(slot->value, slots, random));
    else
        json_array_set_new(slot->parent, slot->index, value_in_place_of(slot->value, slots, random));
}

/* Several documents become a List, as kubectl would make of them. */
static json_t *structure_of(const char *text, size_t length) {
    json_t *json = json_loadb(text, length, 0, NULL);
    g_autoptr(GPtrArray) documents = json ? NULL : yaml_parse("input", text, length, NULL);
    if (!documents)
        return json;
    if (documents->len == 1)
        return yaml_to_json(documents->pdata[0], YAML_AS_MODERN);
    return json_pack("{s:s, s:o}", "kind", "List", "items",
                     yaml_to_json(&(YamlNode){.kind = YAML_LIST, .children = documents}, YAML_AS_MODERN));
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(json_t) root = g_rand_int(random) % 4 ? structure_of((const char *)bytes, length) : NULL;
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(Slot));
    collect_slots(root, slots);
    if (!slots->len)
        return LLVMFuzzerMutate(bytes, length, room);
    change_one_value(slots, random);
    size_t written = json_dumpb(root, (char *)bytes, room, JSON_COMPACT);
    return MIN(written, room);
}
