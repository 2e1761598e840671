apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: tune}
spec:
  runtimeRef: {name: torch-team}
  initializer:
    dataset: {storageUri: s3://bucket/corpus}
    model: {storageUri: hf://org/model}
  trainer:
    numNodes: 2
    command: [torchrun, train.py]
    env: [{name: MODE, value: job}]
    resourcesPerNode: {limits: {cpu: "3"}}
  podSpecOverrides:
    - {targetJobs: [{name: node}], serviceAccountName: trainer}
  podTemplateOverrides:
    - {targetJobs: [{name: node}], spec: {nodeSelector: {pool: cpu}}}
  runtimePatches:
    - manager: example.com/platform
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template: {spec: {template: {spec: {tolerations: [{key: spot, operator: Exists}]}}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: torch-team}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  containers: [{name: node, image: "torch:1", env: [{name: MODE, value: runtime}, {name: HF_HOME, value: /hf}]}]
