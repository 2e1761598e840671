#include "store/settings.h"

#include "base/files.h"
#include "base/text.h"

json_t *settings_of_secret(const StoreAccess *access) {
    json_t *secret = access->secret ? json_copy((json_t *)access->secret) : json_object();
    g_autoptr(GDir) keys = access->secret_folder ? g_dir_open(access->secret_folder, 0, NULL) : NULL;
    for (const char *key; keys && (key = g_dir_read_name(keys));) {
        g_autofree char *path = g_build_filename(access->secret_folder, key, NULL), *value = file_read_value(path);
        json_object_set_new(secret, key, json_text(value));
    }
    return secret;
}

const char *settings_variable(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static bool add_section(json_t *profile, const char *variable, const char *usual_name, const char *section,
                        GError **error) {
    const char *home = settings_variable("HOME"), *named = settings_variable(variable);
    g_autofree char *path = named ? g_strdup(named) : g_build_filename(home ? home : "/", ".aws", usual_name, NULL);
    g_autofree char *contents = file_read_value(path);
    g_autoptr(GString) text = g_string_new(contents);
    g_string_replace(g_string_prepend_c(text, '\n'), "\xef\xbb\xbf", "", 1);
    g_string_replace(text, "\n;", "\n#", 0);
    g_autoptr(GKeyFile) file = g_key_file_new();
    /* GLib's own message would quote the line, which may hold a key. */
    if (!g_key_file_load_from_data(file, text->str, text->len, G_KEY_FILE_NONE, NULL))
        return FAIL(error, ERROR_INPUT, "%s has a line that is neither a [section] nor a `key = value`", path);
    g_auto(GStrv) keys = g_key_file_get_keys(file, section, NULL, NULL);
    for (GStrv key = keys; key && *key; key++) {
        g_autofree char *value = g_key_file_get_value(file, section, *key, NULL), *lower = g_ascii_strdown(*key, -1);
        json_object_set_new(profile, lower, json_text(g_strstrip(value)));
    }
    return true;
}

json_t *settings_of_profile(const char *name, GError **error) {
    name = name ? name : settings_variable("AWS_PROFILE");
    bool is_default = !name || text_equal(name, "default");
    g_autofree char *section = is_default ? g_strdup("default") : g_strconcat("profile ", name, NULL);
    g_autoptr(json_t) profile = json_object();
    if (!add_section(profile, "AWS_CONFIG_FILE", "config", section, error) ||
        !add_section(profile, "AWS_SHARED_CREDENTIALS_FILE", "credentials", is_default ? "default" : name, error))
        return NULL;
    return is_default || json_object_size(profile) || FAIL(error, ERROR_INPUT, "there is no AWS profile \"%s\"", name)
               ? g_steal_pointer(&profile)
               : NULL;
}

char *settings_choose(const json_t *secret, const char *const *names, const json_t *profile, const char *key) {
    const char *value = NULL;
    for (const char *const *name = names; !value && *name; name++)
        value = *json_text_or(secret, *name, "") ? json_text_at(secret, *name) : NULL;
    for (const char *const *name = names; !value && *name; name++)
        value = settings_variable(*name);
    value = value ? value : json_text_at(profile, key);
    return value && *value ? g_strdelimit(g_strstrip(g_strdup(value)), "\r\n", ' ') : NULL;
}
