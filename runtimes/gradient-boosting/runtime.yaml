apiVersion: mlt.dev/v1alpha1
kind: MLRuntime
metadata: {name: gradient-boosting}
spec:
  image: python:3.12-slim
  framework: xgboost
  setup: [python3, $(runtimeDir)/add_packages.py, pandas==2.3.3, pyarrow==22.0.0, xgboost==3.4.2]
  command: [python3, $(runtimeDir)/train.py]
  hyperparameters: {learningRate: 0.1, rounds: 100, maxDepth: 6, subsample: 1, seed: 0, task: auto, device: cpu}
  required: [trainingData]
  hyperparameterSchema:
    type: object
    properties:
      learningRate: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1}
      rounds: {type: integer, minimum: 1, maximum: 1000000}
      maxDepth: {type: integer, minimum: 1, maximum: 30}
      subsample: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1}
      target: {type: string}
      task: {type: string, enum: [auto, classification, regression]}
      device: {type: string, enum: [cpu, cuda]}
      seed: {type: integer, minimum: 0, maximum: 4294967295}
