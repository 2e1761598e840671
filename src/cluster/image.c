#include "cluster/image.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

#define ARCHIVE "mlt-image.tar"

char *image_find_archive(GError **error) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    for (const char *const *place = WORDS(ARCHIVE, "../share/mlt/" ARCHIVE); *place; place++) {
        g_autofree char *path = g_canonicalize_filename(*place, folder);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    FAIL(error, ERROR_FAILED,
         "there is no " ARCHIVE " in %s. Build it with `make image`, or name an image that the nodes can pull in "
         "spec.image",
         folder);
    return NULL;
}

/* The contents of a file as `docker login` writes it. */
static char *sign_in(const json_t *registry, GError **error) {
    g_auto(GStrv) command = json_to_strv(json_at(registry, "password_command"));
    g_autoptr(GString) password = process_output(&(ProcessPlan){(const char *const *)command}, NULL);
    if (!password) {
        FAIL(error, ERROR_FAILED, "%s gave no password for the registry", command[0]);
        return NULL;
    }
    const char *repository = json_text_at(registry, "repository");
    g_autofree char *host = g_strndup(repository, strcspn(repository, "/")),
                    *pair = g_strconcat(json_text_at(registry, "user"), ":", g_strstrip(password->str), NULL),
                    *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    g_autoptr(json_t) logins = json_pack("{s:{s:{s:s}}}", "auths", host, "auth", encoded);
    return json_to_text(logins);
}

char *image_push(const char *archive, const json_t *registry, const char *scratch_folder, GError **error) {
    g_autofree char *logins = sign_in(registry, error);
    if (!logins)
        return NULL;
    /* The password is on no disk and in no command line. */
    g_auto(Fd) login_file = memfd_create("login", MFD_CLOEXEC);
    if (login_file < 0 || !fd_write_all(login_file, logins, strlen(logins))) {
        FAIL_ERRNO(error, "cannot hold the registry's password");
        return NULL;
    }
    const char *repository = json_text_at(registry, "repository");
    g_autofree char *login_path = g_strdup_printf("/proc/%d/fd/%d", getpid(), login_file),
                    *digest_path = g_build_filename(scratch_folder, "image-digest", NULL),
                    *source = g_strconcat("docker-archive:", archive, NULL),
                    *destination = g_strconcat("docker://", repository, ":" MLT_VERSION, NULL);
    g_autoptr(GString) output =
        process_output(&(ProcessPlan){WORDS("skopeo", "copy", "--quiet", "--retry-times=3", "--dest-authfile",
                                            login_path, "--digestfile", digest_path, source, destination)},
                       NULL);
    g_autofree char *digest = output ? file_read_value(digest_path) : NULL;
    if (!digest)
        FAIL(error, ERROR_FAILED, "skopeo could not copy %s to %s", archive, repository);
    return digest ? g_strconcat(repository, "@", digest, NULL) : NULL;
}
