apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: pytorch}
spec:
  image: pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
  code: .
  command: [python, train.py, --resume=$(resumeFrom), --checkpoints, $(checkpointDir), --output, $(outputDir)]
  nodes: 2
