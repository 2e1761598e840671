apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: job, labels: {team: a}}
spec:
  image: pytorch/pytorch:2
  code: s3://bucket/code
  setup: [pip, install, -r, requirements.txt]
  command: [python, train.py, --lr, $(learningRate), --resume=$(resumeFrom), $(inputs.base), 010, $$(x)]
  hyperparameters: {learningRate: 3e-4, layers: [1, 2], nested: &shared {flag: no, hex: 0x1F}, copy: {<<: *shared}}
  env: {PARALLEL: false, COUNT: 1.10}
  secrets: [token]
  framework: pytorch
  nodes: 4
  minNodes: 2
  processesPerNode: 8
  launch: perProcess
  resources: {gpu: 8, cpu: 500m, memory: 256Gi, disk: 500Gi}
  trainingData: gs://bucket/dataset
  inputs: [{name: base, uri: "pvc://claim/llama", mode: copy}]
  checkpoints: {store: "s3://bucket/checkpoints", keep: 3, resume: auto, ignore: ["*.tmp"]}
  output: s3://bucket/models
  storeCredentials: secret
  volumes:
    - {name: data, size: 10Gi, storageClass: local, mountPath: /data}
    - {name: shared, claim: existing, mountPath: /shared}
  recovery: {maxRestarts: 3, hangTimeout: 10m, gracePeriod: 110s, warmStart: true, holdOnFailure: 0s}
  priorityClassName: high
  suspend: false
  deadline: 48h
  nodeSelector: {zone: a}
  serviceAccountName: trainer
  imagePullSecrets: [registry]
  podTemplate:
    metadata: {annotations: {a: b}}
    spec:
      containers:
        - {name: trainer, env: [{name: A, value: "1"}], volumeMounts: [{name: extra, mountPath: /extra}]}
        - {name: sidecar, image: busybox}
      volumes: [{name: extra, secret: {secretName: s, defaultMode: 0644}}]
