apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: transformers}
spec:
  image: pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
  setup: [pip, install, transformers, accelerate]
  code: .
  command: [python, train.py, --resume=$(resumeFrom), --checkpoints, $(checkpointDir), --output, $(outputDir)]
  nodes: 2
  env: {ACCELERATE_TORCH_DEVICE: cpu} # for resuming without GPUs; remove it with them
