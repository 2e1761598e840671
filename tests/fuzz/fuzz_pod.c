/* A pod as the API server sends it. */
#include "fuzz.h"

#include "operator/pod_view.h"

void fuzz(const char *text, size_t length) {
    g_autoptr(json_t) pod = json_parse(text, length, NULL);
    g_autoptr(PodView) view = pod_view_read(pod);
    if (!view)
        return;
    g_assert(view->uid && view->name && view->job_uid && view->node >= 0 && view->generation >= 0);
    g_assert(view->agent_started || view->waiting);
    g_assert(!view->failure == !view->failure_id);
    if (view->failure)
        assert_printable(view->failure->message);
}
