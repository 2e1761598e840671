#include <locale.h>
#include <nss.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdio.h>

#include "agent/pod_layout.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/local_runs.h"
#include "net/http.h"

enum { EXIT_BAD_INPUT = 2 };

/* GnuTLS's GNUTLS_SKIP_GLOBAL_INIT. It comes in with libcurl's LDAP and RTMP, and setting it up costs 0.7 MB. */
int _gnutls_global_init_skip(void); // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int _gnutls_global_init_skip(void) {
    return 1;
}

/* Started from the bundle, it must use nothing of the image around it: no NSS module, OpenSSL setting or CA file. */
static void set_up_libraries(void) {
    static char *ca_file;
    const char *bundle = g_getenv(BUNDLE_VARIABLE);
    if (bundle) {
        __nss_configure_lookup("hosts", "files dns");
        OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
    } else {
        setlocale(LC_CTYPE, "C.UTF-8");
    }
    const char *named = g_getenv("SSL_CERT_FILE");
    ca_file = named && g_file_test(named, G_FILE_TEST_IS_REGULAR) ? g_strdup(named)
              : bundle ? g_build_filename(bundle, "ca-certificates.crt", NULL)
                       : NULL;
    http_init(ca_file);
    signal(SIGPIPE, SIG_IGN);
}

/* Someone who has only used `mlt run` does not expect these commands to ask a cluster. */
static void mention_local_runs(const Invocation *call) {
    if (call->command->reach != CLUSTER_OR_LOCAL || call->local || !call->words[0])
        return;
    g_autoptr(json_t) runs = local_runs_list();
    if (call->words[1] ? json_find(runs, "metadata.name", call->words[1]) != NULL : json_array_size(runs) > 0)
        log_line("for the runs on this machine, add --local");
}

/* A command that fails without an error has told the story itself. */
static int report(const GError *error) {
    g_auto(GStrv) lines = g_strsplit(error ? error->message : "", "\n", 0);
    for (GStrv line = lines; *line; line++)
        log_line("%s", *line);
    return error_is(error, ERROR_INPUT) ? EXIT_BAD_INPUT : EXIT_FAILURE;
}

static int dispatch(char **arguments, int position) {
    g_autoptr(GError) error = NULL;
    const Command *command = command_find(arguments[position], &error);
    if (!command)
        return report(error);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *first = g_strconcat(g_get_prgname(), " ", command->name, NULL);
    g_strv_builder_add(words, first);
    for (int i = 0; arguments[i]; i++)
        if (i != position)
            g_strv_builder_add(words, arguments[i]);
    Invocation call = {command, g_strv_builder_end(words)};
    int status = command->run(&call, &error) ? EXIT_SUCCESS : call.exit_status ? call.exit_status : report(error);
    if (error && status == EXIT_FAILURE)
        mention_local_runs(&call);
    g_strfreev(call.words);
    g_free(call.kube.namespace);
    g_free(call.kube.context);
    g_free(call.kube.kubeconfig);
    return status;
}

/* kubectl runs a plugin's completer by this name, and reads from the last line whether to offer files too. */
static int complete_for_kubectl(char **arguments) {
    set_up_libraries();
    puts(completion_print((const char *const *)arguments) ? ":4" : ":0");
    return EXIT_SUCCESS;
}

int main(G_GNUC_UNUSED int argc, char **argv) {
    if (g_str_has_suffix(argv[0], "kubectl_complete-mlt"))
        return complete_for_kubectl(argv + 1);
    g_set_prgname(g_str_has_suffix(argv[0], "kubectl-mlt") ? "kubectl mlt" : "mlt");
    char **arguments = argv + 1;
    int position = command_position((const char *const *)arguments);
    const char *word = arguments[position];
    if (text_equal(word, "help") && arguments[position + 1])
        return dispatch((char *[]){arguments[position + 1], "--help", NULL}, 0);
    if (!word || text_index(word, WORDS("help", "--help", "-h")) >= 0) {
        g_autofree char *overview = help_overview();
        fputs(overview, word ? stdout : stderr);
        return word ? EXIT_SUCCESS : EXIT_BAD_INPUT;
    }
    if (text_index(word, WORDS("version", "--version")) >= 0) {
        puts("mlt " MLT_VERSION);
        return EXIT_SUCCESS;
    }
    set_up_libraries();
    if (text_equal(word, COMPLETE_WORD))
        return completion_print((const char *const *)arguments + position + 1) ? EXIT_SUCCESS : EXIT_FAILURE;
    return dispatch(arguments, position);
}
