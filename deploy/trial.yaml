# The job that `mlt doctor` runs. It starts suspended, until its status has told the doctor which image mlt's is.
apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: $(name)}
spec:
  suspend: true
  image: unknown
  command: [/mlt/bin/mlt, doctor, --probe=$(place)]
  nodes: 2
  resources: {cpu: 100m, memory: 128Mi}
  volumes: [{$if: hasDefaultClass, name: trial, size: 1Gi, deleteWithJob: true}]
  recovery: {maxRestarts: 0, gracePeriod: 1s}
  # For a doctor that was interrupted.
  ttlAfterFinished: 10m
  podTemplate:
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector: {matchLabels: {mlt.dev/training: $(name)}}
                topologyKey: kubernetes.io/hostname
