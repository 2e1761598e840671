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
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.nodes, statusReplicasPath: .status.replicas}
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
              x-kubernetes-validations:
                - rule: "!has(oldSelf.queue) || !has(self.queue) || self.?nodes.orValue(1) == oldSelf.?nodes.orValue(1)"
                  message: nodes cannot change in a job with a queue, because Kueue fixes the size of its group
              properties:
                modelType:
                  type: string
                  maxLength: 253
                  description: A built-in runtime or an `MLRuntime`, which supplies defaults for the other fields.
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
                  enum: [pytorch, jax, tensorflow, xgboost]
                  description: Whose launcher variables the workers get. Default `pytorch`.
                nodes:
                  type: integer
                  minimum: 1
                  maximum: 10000
                  description: How many pods, or agents under `mlt run`. Default 1.
                minNodes:
                  type: integer
                  minimum: 1
                  maximum: 10000
                  description: Makes the job elastic, so that it runs on this many nodes or more. Not under `mlt run`.
                processesPerNode:
                  type: integer
                  minimum: 1
                  maximum: 256
                  description: Workers on each node. Default one for each GPU under PyTorch and XGBoost, else 1.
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
                      deleteWithJob:
                        type: boolean
                        description: Delete those claims with the job. Default false.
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
                queue:
                  <<: *name
                  maxLength: 63
                  description: A Kueue LocalQueue, which then admits the job.
                schedulerName:
                  <<: *name
                  description: As in a pod. Volcano and the coscheduling plugin also get a PodGroup.
                dns:
                  type: boolean
                  description: Gives each node the DNS name `NAME-INDEX.NAME.NAMESPACE.svc`. Default false.
                suspend:
                  type: boolean
                  description: Saves, stops and frees the pods; false again resumes.
                deadline:
                  <<: *duration
                  description: The job fails after this much running time.
                ttlAfterFinished:
                  <<: *duration
                  description: The job is deleted this long after it has ended. Default never.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mlruntimes.mlt.dev
  labels: {app.kubernetes.io/name: mlt}
spec:
  group: mlt.dev
  scope: Cluster
  names: {kind: MLRuntime, plural: mlruntimes, singular: mlruntime}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Image, type: string, jsonPath: .spec.image}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: A `modelType`.
          required: [spec]
          properties:
            spec:
              type: object
              description: Defaults for any fields of an MLTraining's spec, and the two fields below.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                required:
                  type: array
                  maxItems: 64
                  items: {type: string, maxLength: 64}
                  description: The fields that a job must set.
                hyperparameterSchema:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  description: The names, types, bounds and choices of the hyperparameters, as in a CRD's schema.
