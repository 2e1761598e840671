# The one description of a manifest's fields: the CLI's checks and docs/manifest.md come from this schema.
# It holds no defaults, so that a runtime can supply them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mltrainings.mlt.dev
  labels: {app.kubernetes.io/name: mlt}
spec:
  group: mlt.dev
  scope: Namespaced
  names: {kind: MLTraining, plural: mltrainings, singular: mltraining, shortNames: [mlt]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Nodes, type: string, jsonPath: .status.nodes}
        - {name: Step, type: integer, jsonPath: .status.progress.step}
        - {name: Restarts, type: integer, jsonPath: .status.restarts}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          description: A training job.
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63} # it is a label's value on the job's pods
            spec:
              type: object
              description: What to train, and on what. A job needs `command` or `modelType`.
              properties:
                modelType:
                  type: string
                  maxLength: 253
                  description: A built-in runtime, which supplies defaults for the other fields.
                image:
                  type: string
                  maxLength: 1024
                  description: The container image. Needed on a cluster; not used by `mlt run`.
                code:
                  <<: &place {type: string, minLength: 1, maxLength: 2048}
                  description: The working directory, as a folder relative to the manifest or an `s3://` or `gs://` URI.
                setup:
                  <<: &command
                    type: array
                    maxItems: 1000
                    items: {x-kubernetes-preserve-unknown-fields: true}
                  description: A command that runs once in each container, before the workers. Not under `mlt run`.
                command:
                  <<: *command
                  minItems: 1
                  description: The program that each worker runs, and its arguments. No shell reads it.
                hyperparameters:
                  <<: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
                  description: Any values. Workers get them as `$(name)` and, as JSON, in `MLT_HYPERPARAMETERS`.
                env:
                  <<: *open
                  description: Environment variables for the workers, as `NAME` to value.
                secrets:
                  <<: &names
                    type: array
                    maxItems: 64
                    items: &name
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                      title: a name of lower-case letters, digits, - and .
                  description: Secrets whose keys become variables. `mlt run` inherits the shell's variables instead.
                framework:
                  type: string
                  maxLength: 32
                  enum: [pytorch]
                  description: Whose launcher variables the workers get. Default `pytorch`.
                nodes:
                  type: integer
                  minimum: 1
                  maximum: 10000
                  description: How many pods, or agents under `mlt run`. Default 1.
                processesPerNode:
                  type: integer
                  minimum: 1
                  maximum: 256
                  description: Workers on each node. Default one for each GPU, or 1.
                launch:
                  type: string
                  maxLength: 32
                  enum: [perProcess, perNode]
                  description: >-
                    `perNode` starts the command once on each node, for one that starts its own ranks. It is the
                    default for torchrun, `accelerate launch` and deepspeed.
                resources:
                  <<: *open
                  description: >-
                    What each node needs: `gpu`, `cpu`, `memory`, `disk`, or any other Kubernetes resource name.
                trainingData:
                  <<: *place
                  description: An `s3://`, `gs://`, `https://` or `pvc://CLAIM/PATH` URI, or a local path, which `mlt submit` uploads.
                inputs:
                  type: array
                  maxItems: 32
                  description: Further data.
                  items:
                    type: object
                    required: [name, uri]
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: '^[A-Za-z][-A-Za-z0-9_]*$'
                        title: a name of letters, digits, - and _
                        description: Workers find `base` at `$(inputs.base)` and in `MLT_INPUT_BASE`.
                      uri:
                        <<: *place
                        description: As for `trainingData`.
                      mode:
                        type: string
                        maxLength: 32
                        enum: [copy, shard, stream]
                        description: >-
                          `copy` (the default) gives each node all files, `shard` gives each its share, and `stream`
                          passes the URI on.
                checkpoints:
                  type: object
                  description: How the contents of `MLT_CHECKPOINT_DIR` are kept.
                  properties:
                    store:
                      <<: *place
                      description: An `s3://`, `gs://` or `pvc://` URI, or a local folder. Default the namespace's store.
                    keep:
                      type: integer
                      minimum: 1
                      maximum: 100
                      description: How many checkpoints stay in the store. Default 3.
                    resume:
                      <<: *place
                      description: >-
                        `auto` (the default) resumes an earlier job of this name if it was the same experiment;
                        or `always`, `never`, or a checkpoint's URI.
                    ignore:
                      type: array
                      maxItems: 64
                      items: {type: string, minLength: 1, maxLength: 256}
                      description: Patterns for more files or folders that are no part of a checkpoint.
                output:
                  <<: *place
                  description: Where `MLT_OUTPUT_DIR` is copied on success. Default the namespace's store.
                storeCredentials:
                  <<: *name
                  description: A Secret with `AWS_*` keys, for the URIs that this manifest names. Default `mlt-store`.
                volumes:
                  type: array
                  maxItems: 32
                  description: Persistent volumes. Each has a `size` or a `claim`. Not under `mlt run`.
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        type: string
                        maxLength: 40
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                        title: a name of lower-case letters, digits and -
                        description: The volume's name.
                      size:
                        type: string
                        maxLength: 32
                        description: Makes one claim for each node. The first such volume holds mlt's folders.
                      storageClass:
                        <<: *name
                        description: The class of those claims. Default the cluster's.
                      claim:
                        <<: *name
                        description: An existing claim, mounted on every node.
                      mountPath:
                        type: string
                        maxLength: 1024
                        pattern: '^/[^:]+$'
                        title: an absolute path
                        description: Default `/NAME`.
                recovery:
                  type: object
                  description: What happens when something goes wrong.
                  properties:
                    maxRestarts:
                      type: integer
                      minimum: 0
                      maximum: 1000000
                      description: Restarts after the job's own failures, counted since its last checkpoint. Default 3.
                    hangTimeout:
                      <<: &duration
                        type: string
                        maxLength: 32
                        pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$'
                        title: a duration such as 90s, 10m or 1h30m
                      description: >-
                        Restart after this long with no output or file activity on any rank; `0s` never does.
                        By default only a job that has printed steps and then uses no CPU for 10m counts as hung.
                    gracePeriod:
                      <<: *duration
                      description: How long workers get to save after SIGTERM. Default `110s`.
                    warmStart:
                      type: boolean
                      description: Keep a parked Python process ready for each worker. Default true.
                    holdOnFailure:
                      <<: *duration
                      description: How long a failed job's pods keep running, for a look. Default `0s`.
                priorityClassName:
                  <<: *name
                  description: As in a pod.
                suspend:
                  type: boolean
                  description: Saves, stops and frees the pods; false again resumes.
                deadline:
                  <<: *duration
                  description: The job fails after this much running time.
                nodeSelector:
                  type: object
                  maxProperties: 64
                  additionalProperties: {type: string, maxLength: 63}
                  description: As in a pod.
                serviceAccountName:
                  <<: *name
                  description: As in a pod.
                imagePullSecrets:
                  <<: *names
                  description: The names of Secrets for pulling images.
                podTemplate:
                  <<: *open
                  description: >-
                    `metadata` and `spec` of a pod, merged last as kubectl merges. The main container is `trainer`.
            status:
              <<: *open
              description: Written by the operator; see docs/manifest.md.
