#include "check.h"

#include "checkpoint/layout.h"
#include "checkpoint/manifest.h"
#include "checkpoint/tracker.h"
#include "gang/judge.h"
#include "gang/ledger.h"

TEST(paths_have_roles_and_units) {
    assert_int_equal(layout_role("run/wandb/x/config.yaml", NULL), FILE_LOG);
    assert_int_equal(layout_role("tmp-checkpoint-5/model.bin", NULL), FILE_TEMPORARY);
    assert_int_equal(layout_role("lightning_logs/version_0/checkpoints/last.ckpt", NULL), FILE_CHECKPOINT);
    assert_text(layout_unit("run1/checkpoint-500/global_step500/a"), "500");
    assert_text(layout_unit("epoch=1-step=40-rank3/a"), "1-40");
    for (const char *const *path = WORDS("step-5.pt", "rank-0/a", "3/a", "best_epoch_3/a", "checkpoints/a"); *path;
         path++)
        assert_text(layout_unit(*path), LOOSE_UNIT);
}

static char *resume_path(const char *files) {
    g_autoptr(json_t) manifest = json_object(), node_files = value_of(files);
    checkpoint_manifest_fill(manifest, node_files);
    return g_strdup(json_text_at(manifest, "resume"));
}

TEST(the_resume_path_is_what_a_script_would_want) {
    assert_text(resume_path("[[{path: latest, fresh: true}, {path: out/step-9/a}], [{path: out/step-9/b}]]"),
                "out/step-9");
    assert_text(resume_path("[[{path: best.ckpt, fresh: true}, {path: last.ckpt}]]"), "last.ckpt");
    assert_text(resume_path("[[{path: m_50.ubj, fresh: true}, {path: m_100.ubj, fresh: true}]]"), "m_100.ubj");
    assert_text(resume_path("[[{path: m_0.pt, fresh: true}, {path: m_1.pt, fresh: true}]]"), "");
    assert_text(resume_path("[[{path: e1.pt}, {path: e2.pt, fresh: true}]]"), "e2.pt");
    assert_text(resume_path("[[{path: shard0, fresh: true}], [{path: shard1, fresh: true}]]"), "");
}

static bool is_usable(const char *file) {
    g_autofree char *text = g_strdup_printf(
        "{version: 1, id: 000001_attempt0_a, resume: '', files: [{size: 1, node: 0, hash: '%032d', %s}]}", 0, file);
    g_autoptr(json_t) manifest = value_of(text);
    return checkpoint_manifest_check(manifest, NULL);
}

TEST(a_manifest_cannot_name_a_path_outside) {
    assert_true(is_usable("path: a/b"));
    assert_false(is_usable("path: ../b"));
    assert_false(is_usable("path: b, key: /etc/passwd"));
}

static void assert_trimmed(const char *ledger, int keep, const char *uploading, const char *expected) {
    g_autoptr(json_t) entries = value_of(ledger), kept = ledger_trim(entries, keep, uploading), ids = ledger_ids(kept);
    assert_json(ids, expected);
}

TEST(an_inferred_checkpoint_never_pushes_out_its_predecessor) {
    assert_trimmed("[{id: c, safe: true}, {id: b, safe: true}, {id: a, safe: true}]", 1, NULL, "[c, b]");
    assert_trimmed("[{id: c, safe: true, certain: true}, {id: b, safe: true}]", 1, NULL, "[c]");
    assert_trimmed("[{id: f}, {id: e}, {id: d}, {id: c}, {id: b, safe: true, certain: true}, {id: a}]", 1, "c",
                   "[f, e, c, b]");
}

/* Two nodes' trackers before one judge. */
typedef struct {
    Tracker *trackers[2];
    json_t *files[2];
    Report reports[2];
    Judge *judge;
    Millis now;
} Scene;

static Scene scene_new(void) {
    Report running = {.stage = STAGE_RUNNING, .first_step = -1, .clean_exit = true};
    return (Scene){
        {tracker_new(2), tracker_new(2)}, {json_object(), json_object()}, {running, running}, judge_new(1), 1};
}

static void scene_clear(Scene *scene) {
    for (int node = 0; node < 2; node++) {
        tracker_free(scene->trackers[node]);
        json_decref(scene->files[node]);
    }
    judge_free(scene->judge);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

typedef enum { CLOSED, STILL_OPEN, REMOVED } Touch;

static void touch(Scene *scene, int node, const char *path, Touch how) {
    g_autofree char *unit = layout_unit(path);
    g_autoptr(json_t) open = json_pack("{s:o*}", path, how == STILL_OPEN ? json_true() : NULL);
    json_take(&scene->files[node], json_copy(scene->files[node]));
    json_object_set_new(scene->files[node], path,
                        json_pack("{s:I, s:I, s:s}", "stamp", scene->now, "modified", scene->now, "unit", unit));
    scene->now++;
    if (how == REMOVED)
        json_object_del(scene->files[node], path);
    tracker_on_scan(scene->trackers[node], scene->files[node], open, 0);
}

/* The complete units after `wait`, joined by +, with ! for certain. */
static void assert_complete(Scene *scene, Millis wait, const char *expected) {
    g_autoptr(json_t) first = scene->reports[0].saves = tracker_facts(scene->trackers[0]),
                      second = scene->reports[1].saves = tracker_facts(scene->trackers[1]);
    Hearing hearing = {(const Report *[]){&scene->reports[0], &scene->reports[1]}, 2, true, false, scene->now};
    g_auto(Verdict) early = judge_hear(scene->judge, &hearing);
    hearing.now = scene->now += wait;
    g_auto(Verdict) verdict = judge_hear(scene->judge, &hearing);
    g_auto(GStrv) units = json_to_strv(verdict.units);
    g_autofree char *joined = g_strjoinv("+", units);
    assert_text(verdict.units ? g_strconcat(joined, verdict.certain ? "!" : "", NULL) : NULL, expected);
}

static void step(Scene *scene) {
    Report *report = &scene->reports[0];
    report->first_step = 1;
    report->stepped_twice = report->stepped_once;
    report->stepped_once = judge_mark(scene->judge);
}

TEST(an_unknown_layout_needs_two_later_steps_and_no_writer_on_any_node) {
    g_auto(Scene) scene = scene_new();
    step(&scene);
    touch(&scene, 0, "shard0", CLOSED);
    touch(&scene, 1, "shard1", STILL_OPEN);
    assert_complete(&scene, MINUTES(60), NULL);
    step(&scene);
    step(&scene);
    touch(&scene, 1, "shard1", CLOSED);
    assert_complete(&scene, 0, NULL);
    step(&scene);
    assert_complete(&scene, 0, NULL);
    step(&scene);
    assert_complete(&scene, 0, "");
}

TEST(a_killed_writers_file_is_never_complete) {
    g_auto(Scene) scene = scene_new();
    touch(&scene, 0, "state", STILL_OPEN);
    tracker_on_crash(scene.trackers[0]);
    touch(&scene, 0, "state", CLOSED);
    assert_complete(&scene, MINUTES(60), NULL);
}

TEST(trainer_needs_its_state_and_every_ranks_random_state) {
    g_auto(Scene) scene = scene_new();
    for (const char *const *name =
             WORDS("checkpoint-5/training_args.bin", "checkpoint-5/rng_state_0.pth", "checkpoint-5/trainer_state.json");
         *name; name++)
        touch(&scene, 0, *name, CLOSED);
    assert_complete(&scene, MINUTES(60), NULL);
    touch(&scene, 1, "checkpoint-5/rng_state_1.pth", CLOSED);
    touch(&scene, 0, "checkpoint-10/model.safetensors", STILL_OPEN);
    assert_complete(&scene, 0, "5!");
}

TEST(a_folder_that_one_node_has_deleted_is_not_a_checkpoint_of_the_rest) {
    g_auto(Scene) scene = scene_new();
    touch(&scene, 0, "step-1/shard0", CLOSED);
    touch(&scene, 1, "step-1/shard1", CLOSED);
    assert_complete(&scene, 0, NULL);
    touch(&scene, 0, "step-1/shard0", REMOVED);
    assert_complete(&scene, MINUTES(60), NULL);
}

TEST(an_exit_on_request_vouches_only_for_what_was_saved_after_it) {
    g_auto(Scene) scene = scene_new();
    touch(&scene, 0, "model", CLOSED);
    tracker_on_stop_request(scene.trackers[0]);
    scene.reports[0].stage = scene.reports[1].stage = STAGE_IDLE;
    assert_complete(&scene, 0, NULL);
    touch(&scene, 0, "optimizer", CLOSED);
    assert_complete(&scene, 0, NULL);
    touch(&scene, 0, "model", CLOSED);
    assert_complete(&scene, 0, "");
}

RUN(CASE(paths_have_roles_and_units), CASE(the_resume_path_is_what_a_script_would_want),
    CASE(a_manifest_cannot_name_a_path_outside), CASE(an_inferred_checkpoint_never_pushes_out_its_predecessor),
    CASE(an_unknown_layout_needs_two_later_steps_and_no_writer_on_any_node),
    CASE(a_killed_writers_file_is_never_complete), CASE(trainer_needs_its_state_and_every_ranks_random_state),
    CASE(a_folder_that_one_node_has_deleted_is_not_a_checkpoint_of_the_rest),
    CASE(an_exit_on_request_vouches_only_for_what_was_saved_after_it))
