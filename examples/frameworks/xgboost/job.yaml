apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: xgboost}
spec:
  image: python:3.12-slim
  setup: [pip, install, xgboost-cpu]
  framework: xgboost
  code: .
  command: [python, train.py, --checkpoints, $(checkpointDir), --output, $(outputDir)]
  nodes: 2
