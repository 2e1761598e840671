apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: lightning}
spec:
  image: pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
  setup: [pip, install, lightning]
  code: .
  command: [python, train.py, --nodes=$(GROUP_WORLD_SIZE), --resume=$(resumeFrom), --checkpoints, $(checkpointDir), --output, $(outputDir)]
  nodes: 2
