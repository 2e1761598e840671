apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {generateName: mnist-}
spec:
  tfReplicaSpecs:
    Chief:
      template: &template
        spec:
          containers: [{name: tensorflow, image: "mnist:1", command: [python, train.py], resources: {limits: {nvidia.com/gpu: 2}}}]
    Worker: {replicas: 2, template: *template}
    Evaluator: {replicas: 1}
