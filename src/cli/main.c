#include <locale.h>
#include <nss.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdio.h>

#include "agent/pod_layout.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "net/http.h"

enum { EXIT_BAD_INPUT = 2 };

static const Command COMMANDS[] = {
    {"run", "FILE", "Train on this machine; run it again to resume", run_command, 1, 1, false},
    {"validate", "FILE...", "Check manifests, with no cluster", validate_command, 1, G_MAXINT, false},
    {"submit", "FILE", "Send a job, its code and its local data to the cluster", submit_command, 1, 1, true},
    {"list", "", "List the jobs", list_command, 0, 0, true},
    {"status", "NAME", "Show where a job is, and why", status_command, 1, 1, true},
    {"logs", "NAME", "Print a job's output", logs_command, 1, 1, true},
    {"wait", "NAME", "Wait until a job has ended", wait_command, 1, 1, true},
    {"suspend", "NAME", "Have a job save, stop and free its pods", suspend_command, 1, 1, true},
    {"resume", "NAME", "Let a suspended job go on", resume_command, 1, 1, true},
    {"delete", "NAME...", "Delete jobs; what they stored stays", delete_command, 1, G_MAXINT, true},
    {"checkpoints", "NAME|FILE|URI", "List or fetch a job's checkpoints", checkpoints_command, 1, 1, true},
    {"cp", "SOURCE DEST", "Copy a file or a tree to or from object storage", cp_command, 2, 2, true},
    {"install", "", "Install or upgrade mlt on the cluster", install_command, 0, 0, true},
    {"import", "FILE", "Turn a Kubeflow job, a Job or a StatefulSet into an MLTraining", import_command, 1, 1, false},
    {"top", "", "Show the GPUs, by node and by job", top_command, 0, 0, true},
    {"ui", "", "Serve a dashboard of your jobs", ui_command, 0, 0, true},
    {"uninstall", "", "Remove mlt from the cluster; no data is deleted", uninstall_command, 0, 0, true},
    {"doctor", "", "Check the cluster as a job would meet it", doctor_command, 0, 0, true},
    {"cluster", "plan|up|down|export FILE [DIR]", "Create or remove an EKS or GKE cluster that is ready to train",
     cloud_command, 2, 3, false},
    {"operator", "", "Run the cluster's jobs (inside the cluster)", operator_command, 0, 0, true},
    {"agent", "", "Run one node of a job (inside its pod)", agent_command, 0, 0, false},
};

static void print_help(FILE *stream) {
    fputs("mlt runs machine-learning training, here or on Kubernetes, and keeps it running.\n\n"
          "Usage: mlt COMMAND [OPTION...]\n\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        g_autofree char *usage = g_strconcat(COMMANDS[i].name, " ", COMMANDS[i].operands, NULL);
        fprintf(stream, "  %-27s %s\n", usage, COMMANDS[i].summary);
    }
    fputs("\n`mlt COMMAND --help` lists a command's options.\n", stream);
}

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

/* As with kubectl, -n and its kin may come before the command. */
static int find_command_word(int argc, char **argv) {
    int position = 1;
    while (position < argc && text_matches(argv[position], "^(-n|--namespace|--context|--kubeconfig)(=|$)"))
        position += strchr(argv[position], '=') ? 1 : 2;
    return position;
}

static bool dispatch(int argc, char **argv, int position, GError **error) {
    const char *names[G_N_ELEMENTS(COMMANDS) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        names[i] = COMMANDS[i].name;
    int index = text_index(argv[position], names);
    if (index < 0) {
        g_autofree char *hint = text_suggest(argv[position], names);
        return FAIL(error, ERROR_INPUT, "unknown command \"%s\"; %s", argv[position], hint);
    }
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *program = g_strconcat("mlt ", argv[position], NULL);
    g_set_prgname(program);
    g_strv_builder_add(words, program);
    for (int i = 1; i < argc; i++)
        if (i != position)
            g_strv_builder_add(words, argv[i]);
    Invocation call = {&COMMANDS[index], g_strv_builder_end(words)};
    bool ok = call.command->run(&call, error);
    g_strfreev(call.words);
    g_free(call.kube.namespace);
    g_free(call.kube.context);
    g_free(call.kube.kubeconfig);
    return ok;
}

int main(int argc, char **argv) {
    int position = find_command_word(argc, argv);
    if (position >= argc || text_index(argv[position], WORDS("help", "--help", "-h")) >= 0) {
        print_help(position >= argc ? stderr : stdout);
        return position >= argc ? EXIT_BAD_INPUT : EXIT_SUCCESS;
    }
    if (text_index(argv[position], WORDS("version", "--version")) >= 0) {
        puts("mlt " MLT_VERSION);
        return EXIT_SUCCESS;
    }
    set_up_libraries();
    g_autoptr(GError) error = NULL;
    if (dispatch(argc, argv, position, &error))
        return EXIT_SUCCESS;
    /* A command that fails without an error has told the story itself. */
    g_auto(GStrv) lines = g_strsplit(error ? error->message : "", "\n", 0);
    for (GStrv line = lines; *line; line++)
        log_line("%s", *line);
    return error_is(error, ERROR_INPUT) ? EXIT_BAD_INPUT : EXIT_FAILURE;
}
