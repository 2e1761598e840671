/* The names that the operator, the CLI and deploy/operator.yaml share. */
#pragma once

#define OPERATOR_NAMESPACE "mlt-system"
#define STORAGE_NAMESPACE "mlt-storage"
#define OPERATOR_NAME "mlt-operator" /* the Deployment, the Service and the Lease */
#define OPERATOR_SECRET "mlt-operator-tls"

/* A ConfigMap with the key `uri`, and a Secret with AWS_* keys. */
#define NAMESPACE_STORE "mlt-store"

#define JOB_LABEL "mlt.dev/training"
#define NODE_LABEL "mlt.dev/node"
#define SPEC_ANNOTATION "mlt.dev/spec-digest"
#define AVOID_ANNOTATION "mlt.dev/avoids-node"
#define HUMBLE_ANNOTATION "mlt.dev/without-priority"
#define TRAINER "trainer"
#define TOKEN_AUDIENCE "mlt.dev/operator"

#define CLAIMS_ANNOTATION "mlt.dev/claims"
#define DEFAULT_CLASS_ANNOTATION "storageclass.kubernetes.io/is-default-class"
#define GPU_RESOURCE "nvidia.com/gpu"
#define KUEUE_FINALIZER "kueue.x-k8s.io/managed"
