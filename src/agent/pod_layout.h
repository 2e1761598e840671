/* Where things are in a job's pod. The operator puts them there and the agent finds them. */
#pragma once

#define POD_BUNDLE "/mlt/bin"
#define POD_PROGRAM "/mlt/bin/mlt"
#define POD_WORK "/mlt/work"
#define POD_KEEP "/mlt/keep"
#define POD_TOKEN_FOLDER "/mlt/token"
#define POD_CODE "/mlt/code"
#define POD_CLAIMS "/mlt/claims"
#define POD_NAMESPACE_SECRET "/mlt/namespace-store"
#define POD_JOB_SECRET "/mlt/job-store"

/* The agent's own variables start with this, and no worker sees them. */
#define AGENT_VARIABLE_PREFIX "MLT_AGENT_"
#define OPERATOR_VARIABLE AGENT_VARIABLE_PREFIX "OPERATOR"
#define OPERATOR_CA_VARIABLE AGENT_VARIABLE_PREFIX "OPERATOR_CA"
#define POD_IP_VARIABLE AGENT_VARIABLE_PREFIX "POD_IP"
#define BUNDLE_VARIABLE AGENT_VARIABLE_PREFIX "BUNDLE"
#define SAVED_PRELOAD_VARIABLE AGENT_VARIABLE_PREFIX "LD_PRELOAD"

/* The agent's exit status if its job goes on. With 0 the kubelet would call an evicted pod Succeeded and drop the
 * reason, and Kueue would take its quota back. */
enum { AGENT_TERMINATED = 143 };
