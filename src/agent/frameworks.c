#include "agent/frameworks.h"

#include "base/text.h"
#include "net/socket.h"

/* Among the processes that mlt starts; a launcher counts as one. */
typedef struct {
    int rank, world, local_rank, local_world;
} Seat;

static Seat seat_of(const Setting *setting, int local_rank) {
    int local_world = setting->per_node ? 1 : setting->spec->processes_per_node;
    return (Seat){setting->node * local_world + local_rank, setting->spec->nodes * local_world, local_rank,
                  local_world};
}

static void set_number(json_t *variables, const char *name, int number) {
    json_put(variables, name, json_format("%d", number));
}

static json_t *master_address(const Setting *setting) {
    g_autofree char *port = g_strdup_printf("%d", setting->master_port),
                    *address = setting->master_host ? socket_address(setting->master_host, port) : NULL;
    return json_text(address);
}

/* What torchrun reads in place of its flags. */
static void add_for_torchrun(json_t *variables, const Setting *setting) {
    set_number(variables, "PET_NNODES", setting->spec->nodes);
    set_number(variables, "PET_NPROC_PER_NODE", setting->spec->processes_per_node);
    set_number(variables, "PET_NODE_RANK", setting->node);
    set_number(variables, "PET_MASTER_PORT", setting->master_port);
    json_put(variables, "PET_MASTER_ADDR", json_text(setting->master_host));
}

/* What torchrun gives each worker. */
static void add_for_pytorch(json_t *variables, const Setting *setting, Seat seat) {
    if (setting->per_node) {
        add_for_torchrun(variables, setting);
        return;
    }
    set_number(variables, "ROLE_RANK", seat.rank);
    set_number(variables, "ROLE_WORLD_SIZE", seat.world);
    set_number(variables, "TORCHELASTIC_RESTART_COUNT", setting->attempt);
    set_number(variables, "TORCHELASTIC_MAX_RESTARTS", setting->spec->recovery.max_restarts);
    json_put(variables, "ROLE_NAME", json_string("default"));
    json_put(variables, "TORCHELASTIC_RUN_ID", json_text(setting->job_uid));
    json_put(variables, "TORCHELASTIC_USE_AGENT_STORE", json_string("False"));
}

static void add_for_jax(json_t *variables, const Setting *setting, Seat seat) {
    json_put(variables, "JAX_COORDINATOR_ADDRESS", master_address(setting));
    set_number(variables, "JAX_NUM_PROCESSES", seat.world);
    set_number(variables, "JAX_PROCESS_ID", seat.rank);
    /* JAX reads its rank only from a launcher that it knows, and tries Open MPI before Kubernetes, where it would
     * raise. The URI only has to be there, since JAX_COORDINATOR_ADDRESS wins. */
    json_put(variables, "OMPI_MCA_orte_hnp_uri", json_string("mlt"));
    set_number(variables, "OMPI_COMM_WORLD_SIZE", seat.world);
    set_number(variables, "OMPI_COMM_WORLD_RANK", seat.rank);
    set_number(variables, "OMPI_COMM_WORLD_LOCAL_RANK", seat.local_rank);
}

static void add_for_tensorflow(json_t *variables, const Setting *setting, Seat seat) {
    g_autoptr(json_t) config = json_pack("{s:{s:O*}, s:{s:s, s:i}}", "cluster", "worker", setting->addresses, "task",
                                         "type", "worker", "index", seat.rank);
    g_autofree char *text = json_to_text(config);
    json_put(variables, "TF_CONFIG", seat.world > 1 ? json_text(text) : json_null());
}

static void add_for_xgboost(json_t *variables, const Setting *setting, Seat seat) {
    json_put(variables, "DMLC_TRACKER_URI", json_text(setting->master_host));
    set_number(variables, "DMLC_TRACKER_PORT", setting->master_port);
    set_number(variables, "DMLC_TASK_ID", seat.rank);
    set_number(variables, "DMLC_NUM_WORKER", seat.world);
}

json_t *framework_variables(const Setting *setting, int local_rank) {
    static void (*const ADD[])(json_t *, const Setting *, Seat) = {[FRAMEWORK_PYTORCH] = add_for_pytorch,
                                                                   [FRAMEWORK_JAX] = add_for_jax,
                                                                   [FRAMEWORK_TENSORFLOW] = add_for_tensorflow,
                                                                   [FRAMEWORK_XGBOOST] = add_for_xgboost};
    Seat seat = seat_of(setting, local_rank);
    json_t *variables = json_object();
    set_number(variables, "RANK", seat.rank);
    set_number(variables, "WORLD_SIZE", seat.world);
    set_number(variables, "GROUP_RANK", setting->node);
    set_number(variables, "GROUP_WORLD_SIZE", setting->spec->nodes);
    set_number(variables, "MASTER_PORT", setting->master_port);
    json_put(variables, "MASTER_ADDR", json_text(setting->master_host));
    /* Lightning starts a node's other ranks only if it finds no LOCAL_RANK. */
    if (seat.local_world == setting->spec->processes_per_node) {
        set_number(variables, "LOCAL_RANK", seat.local_rank);
        set_number(variables, "LOCAL_WORLD_SIZE", seat.local_world);
    }
    ADD[setting->spec->framework](variables, setting, seat);
    return variables;
}

/* Under Open MPI, JAX would otherwise give each process one GPU. */
static json_t *jax_device_ids(int gpus, Seat seat) {
    int each = MAX(gpus / seat.local_world, 1);
    g_autoptr(GString) ids = g_string_new(NULL);
    for (int i = 0; i < each; i++)
        g_string_append_printf(ids, "%s%d", i ? "," : "", (seat.local_rank * each + i) % gpus);
    return json_string(ids->str);
}

json_t *framework_defaults(const Setting *setting, int local_rank) {
    json_t *defaults = json_object();
    if (setting->spec->processes_per_node > 1)
        set_number(defaults, "OMP_NUM_THREADS", 1);
    if (setting->spec->framework == FRAMEWORK_JAX && setting->gpus)
        json_put(defaults, "JAX_LOCAL_DEVICE_IDS", jax_device_ids(setting->gpus, seat_of(setting, local_rank)));
    return defaults;
}

bool framework_variable_is_passing(const char *name) {
    return text_index(name, WORDS("MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RESTART_COUNT", "JAX_COORDINATOR_ADDRESS",
                                  "TF_CONFIG", "DMLC_TRACKER_URI", "DMLC_TRACKER_PORT")) >= 0;
}

GStrv framework_command(const Setting *setting, GStrv command) {
    int flags_at = 0;
    for (int i = 0; setting->per_node && i < 4 && command[i] && !flags_at; i++)
        if (text_equal(command[i], "accelerate.commands.launch") ||
            (i == 1 && text_equal(command[1], "launch") && text_matches(command[0], "(^|/)accelerate$")))
            flags_at = i + 1;
    if (!flags_at)
        return command;
    /* They come first, so that the command's own flags win. */
    char *flags[] = {g_strdup_printf("--num_machines=%d", setting->spec->nodes),
                     g_strdup_printf("--machine_rank=%d", setting->node),
                     g_strdup_printf("--num_processes=%d", setting->spec->nodes * setting->spec->processes_per_node),
                     g_strconcat("--main_process_ip=", setting->master_host, NULL),
                     g_strdup_printf("--main_process_port=%d", setting->master_port),
                     g_strdup("--same_network")};
    GArray *words = g_array_new(true, false, sizeof(char *));
    g_array_append_vals(words, command, g_strv_length(command));
    g_array_insert_vals(words, (guint)flags_at, flags, G_N_ELEMENTS(flags));
    g_free((void *)command);
    return (GStrv)g_array_free(words, false);
}
