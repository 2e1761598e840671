apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: torchrun}
spec:
  image: pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
  code: .
  command: [torchrun, train.py, --save=sync, --resume=$(resumeFrom), --checkpoints, $(checkpointDir), --output, $(outputDir)]
  nodes: 2
