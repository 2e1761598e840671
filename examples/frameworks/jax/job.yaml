apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: jax}
spec:
  image: python:3.12-slim
  setup: [pip, install, jax]
  framework: jax
  code: .
  command: [python, train.py, --resume=$(resumeFrom), --checkpoints, $(checkpointDir), --output, $(outputDir)]
  nodes: 2
