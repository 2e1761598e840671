/* What the commands share: their table, and how they read arguments and manifests. */
#pragma once

#include "kube/config.h"
#include "spec/manifest.h"

typedef struct Command Command;

typedef struct {
    const Command *command;
    GStrv words; /* "mlt NAME" and its arguments; after command_parse, only the operands follow */
    KubeFlags kube;
    gboolean local;
    int exit_status; /* for a failure, in place of the usual one */
    json_t *options; /* if set, command_parse only describes the options there; see command_options */
} Invocation;

typedef enum {
    NO_CLUSTER,
    ON_CLUSTER,       /* takes kubectl's -n, --context and --kubeconfig */
    CLUSTER_OR_LOCAL, /* and --local */
} Reach;

/* `run` calls command_parse before it does anything else. Completion knows the operands NAME, DIR and a|b. */
struct Command {
    const char *name, *operands, *summary;
    bool (*run)(Invocation *call, GError **error);
    int least_operands, most_operands;
    Reach reach;
    const char *examples[5]; /* each "ARGUMENTS  # what it does" */
};

/* Ends with a NULL name. */
extern const Command COMMANDS[];
const Command *command_find(const char *name, GError **error);
/* Where the command's name is among the arguments, or their end. As with kubectl, -n and its kin may come first. */
int command_position(const char *const *arguments);
/* Each as {name, letter, argument, help}. A flag has no argument. */
json_t *command_options(const Command *command);

/* Strings are declared as file names so that GLib passes their bytes on unconverted. */
#define TEXT_OPTION(name, letter, variable, argument, help)                                                            \
    { name, letter, 0, G_OPTION_ARG_FILENAME, variable, help, argument }
#define LIST_OPTION(name, variable, argument, help)                                                                    \
    { name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, variable, help, argument }
#define FLAG_OPTION(name, letter, variable, help)                                                                      \
    { name, letter, 0, G_OPTION_ARG_NONE, variable, help, NULL }
#define NUMBER_OPTION(name, variable, help)                                                                            \
    { name, 0, 0, G_OPTION_ARG_INT, variable, help, "N" }
#define OPTIONS(...) ((const GOptionEntry[]){__VA_ARGS__, G_OPTION_ENTRY_NULL})

/* `options` may be NULL. Prints the help and exits if that was asked for. */
bool command_parse(Invocation *call, const GOptionEntry *options, GError **error);
/* The folder that the manifest's relative paths start from. */
char *command_manifest_folder(const char *file);
bool command_parse_duration(const char *option, const char *text, Millis *duration, GError **error);

bool init_command(Invocation *call, GError **error);
bool run_command(Invocation *call, GError **error);
bool validate_command(Invocation *call, GError **error);
bool submit_command(Invocation *call, GError **error);
bool list_command(Invocation *call, GError **error);
bool status_command(Invocation *call, GError **error);
bool logs_command(Invocation *call, GError **error);
bool exec_command(Invocation *call, GError **error);
bool port_forward_command(Invocation *call, GError **error);
bool wait_command(Invocation *call, GError **error);
bool suspend_command(Invocation *call, GError **error);
bool resume_command(Invocation *call, GError **error);
bool delete_command(Invocation *call, GError **error);
bool checkpoints_command(Invocation *call, GError **error);
bool cp_command(Invocation *call, GError **error);
bool install_command(Invocation *call, GError **error);
bool import_command(Invocation *call, GError **error);
bool top_command(Invocation *call, GError **error);
bool ui_command(Invocation *call, GError **error);
bool uninstall_command(Invocation *call, GError **error);
bool doctor_command(Invocation *call, GError **error);
bool cloud_command(Invocation *call, GError **error);
bool completion_command(Invocation *call, GError **error);
bool man_command(Invocation *call, GError **error);
bool schema_command(Invocation *call, GError **error);
bool operator_command(Invocation *call, GError **error);
bool agent_command(Invocation *call, GError **error);
