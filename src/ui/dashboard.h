/* The dashboard's web server, on loopback. It changes nothing. The files of web/ are open to any local user, and these
 * need the token:
 *   /api/jobs?since=VERSION            board_changes
 *   /api/job?id=UID                    the job
 *   /api/curves?id=UID&since=VERSION   transcript_curves
 *   /api/lines?id=UID&since=VERSION    transcript_lines */
#pragma once

#include "net/loop.h"
#include "ui/board.h"
#include "ui/transcript.h"

typedef struct {
    Board *board;
    /* Called before the board is listed, for jobs that nothing watches. */
    void (*refresh)(void *data);
    /* Starts to fill the transcript, until that is abandoned. It must not block. */
    void (*transcribe)(void *data, const json_t *job, Transcript *transcript);
    void *data;
} DashboardSource;

typedef struct Dashboard Dashboard;

/* Port 0 is any free one. */
Dashboard *dashboard_open(Loop *loop, int port, const DashboardSource *source, GError **error);
void dashboard_close(Dashboard *dashboard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dashboard, dashboard_close)

/* With the token, as a fragment, which a browser sends nowhere. */
char *dashboard_address(const Dashboard *dashboard);
