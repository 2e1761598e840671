#include "check.h"

#include <math.h>

#include "agent/course.h"

/* What the status shows after these lines, but for the times. */
static void assert_progress(const char *const *lines, bool guessed, const char *expected) {
    Course course;
    course_init(&course);
    Metrics metrics;
    for (; *lines; lines++)
        if (metrics_parse(*lines, strlen(*lines), &metrics))
            course_add(&course, &metrics, 0);
    g_autoptr(json_t) progress = course_to_json(&course);
    json_object_del(progress, "seconds");
    assert_json(progress, expected);
    assert_int_equal(course.latest.guessed, guessed);
}

TEST(stated_steps_are_pairs_and_json) {
    assert_progress(WORDS("rank=0 pid=7 step=12/40, train/loss=3e-2 (acc= 0.5) name=x"), false,
                    "{step: 12, total: 40, metrics: {train/loss: '3e-2', acc: '0.5'}}");
    assert_progress(WORDS("{\"global_step\": 3, \"loss\": NaN, \"lr\": 0.1, \"tags\": [1], \"in\": {\"step\": 9}}"),
                    false, "{step: 3, metrics: {loss: NaN, lr: '0.1'}}");
    assert_progress(WORDS("max_steps=9 step=0 epoch=1/3"), false, "{step: 0, total: 9, metrics: {epoch: 1/3}}");
    assert_progress(WORDS("epoch=2 loss=nan"), true, "{metrics: {epoch: '2', loss: nan}}");
}

TEST(other_lines_are_no_progress) {
    Metrics metrics;
    for (const char *const *line = WORDS(
             "", "Namespace(warmup_step=100, lr=0.1)", "step=-1 step=1.5 step=99999999999999999999 step=",
             "{\"step\": ", "{\"step\": 1", "{\"a\": \"\\", "Saving at step 12", "restoring /c/epoch=1-step=20.ckpt",
             "Writing model shards: 100%|██████████| 1/1 [00:00<00:00, 90.2it/s]",
             "Validation DataLoader 0:  50%|█████     | 1/2 [00:00<00:00, 9.1it/s]",
             " 50%|█████     | 1/2 [00:00<00:00, 9.1it/s]\033[A", " 45%|████▌     | 45.0M/100M [00:01<00:01, 40MB/s]",
             "4/4 ━━━━━━━━━━━━━━━━━━━━ 0s 9ms/step", "[12]\tstarting", "\033[", "Epoch 3");
         *line; line++)
        if (metrics_parse(*line, strlen(*line), &metrics))
            fail_msg("%s", *line);
    assert_false(metrics_parse("step=1\0\xff", 8, &metrics));
    assert_true(metrics_parse("step=12 loss=nan0", 16, &metrics));
    assert_true(isnan(g_ascii_strtod(metrics_find(&metrics, "loss")->text, NULL)));
}

TEST(bars_and_dictionaries_are_guesses) {
    assert_progress(WORDS(" 45%|████▌     | 45/100 [00:01<00:01, 40.10it/s, step=7]",
                          "{'loss': '0.69', 'grad_norm': nan, 'lr': np.float64(5e-05), 'epoch': 0.5}"),
                    true, "{step: 45, total: 100, metrics: {loss: '0.69', grad_norm: nan, lr: '5e-05', epoch: '0.5'}}");
    assert_progress(WORDS("45it [00:01, 40.10it/s, loss=1]"), true, "{step: 45, metrics: {loss: '1'}}");
    assert_progress(WORDS("{'step': 4, 'loss': tensor(0.5, device='cuda:0')}"), true,
                    "{step: 4, metrics: {loss: '0.5'}}");
    assert_progress(WORDS("[17:35:01] [12]\ttrain-rmse:0.32\ttest-rmse:0.4"), true,
                    "{step: 13, metrics: {train-rmse: '0.32', test-rmse: '0.4'}}");
    assert_progress(WORDS("12:00:01 iter 10: loss 3.25, time 100ms"), true, "{step: 10, metrics: {loss: '3.25'}}");
    assert_progress(WORDS("Step: 3/8 | Loss: 0.5"), true, "{step: 3, total: 8, metrics: {Loss: '0.5'}}");
}

TEST(epochs_are_counted_through) {
    assert_progress(WORDS("Epoch 2:  45%|████▌     | 45/100 [00:01<00:01, 40.10it/s, v_num=0, loss=0.320]"), true,
                    "{step: 245, metrics: {loss: '0.320'}}");
    assert_progress(WORDS("\033[2KEpoch 2/9  \033[35m━━━━╸\033[0m━━━━ 45/100 0:00:01 • 0:00:02 40.10it/s loss: 0.320"),
                    true, "{step: 245, total: 1000, metrics: {loss: '0.320'}}");
    assert_progress(WORDS("Epoch 3/10", "\033[1m 45/100\033[0m ━━━━━━━━ \033[1m1s\033[0m 20ms/step - loss: 0.32\b\b"),
                    true, "{step: 245, total: 1000, metrics: {loss: '0.32'}}");
    assert_progress(WORDS("Epoch 1/2", " 5/10 [====>.....] - ETA: 1:05 - loss: 0.5"), true,
                    "{step: 5, total: 20, metrics: {loss: '0.5'}}");
    assert_progress(WORDS("Epoch 999999999999999999/2", "5/999999999999999999 - 1s - 9ms/step - loss: 1"), true,
                    "{step: 5, total: 999999999999999999, metrics: {loss: '1'}}");
}

TEST(a_stated_step_outranks_a_guess) {
    const char *bar = " 45%|████▌     | 45/100 [00:01<00:01, 40.10it/s, acc=1]";
    assert_progress(WORDS(bar, "step=7", bar), false, "{step: 7, metrics: {acc: '1'}}");
}

TEST(the_rate_follows_the_recent_steps) {
    Course course;
    course_init(&course);
    Metrics line = {.step = 500, .total = -1, .epoch = -1};
    for (int second = 0; second <= 200; second++, line.step += second <= 100 ? 10 : 2)
        course_add(&course, &line, SECONDS(1000 + second));
    line.step = course.latest.step;
    course_add(&course, &line, SECONDS(5000));
    g_autoptr(json_t) progress = course_to_json(&course);
    assert_json(progress, "{step: 1700, metrics: {}, seconds: 200.0, rate: 2.0}");
}

RUN(CASE(stated_steps_are_pairs_and_json), CASE(other_lines_are_no_progress), CASE(bars_and_dictionaries_are_guesses),
    CASE(epochs_are_counted_through), CASE(a_stated_step_outranks_a_guess), CASE(the_rate_follows_the_recent_steps))
