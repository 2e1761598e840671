apiVersion: mlt.dev/v1alpha1
kind: MLRuntime
metadata: {name: neural-network}
spec:
  image: pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
  setup: [python3, $(runtimeDir)/add_packages.py, pandas==2.3.3, pyarrow==22.0.0]
  command: [python3, $(runtimeDir)/train.py]
  hyperparameters: {learningRate: 0.001, batchSize: 64, epochs: 20, hiddenLayers: [128, 64], seed: 0, task: auto}
  required: [trainingData]
  hyperparameterSchema:
    type: object
    properties:
      learningRate: {type: number, minimum: 0, exclusiveMinimum: true}
      batchSize: {type: integer, minimum: 1}
      epochs: {type: integer, minimum: 1}
      hiddenLayers: {type: array, maxItems: 100, items: {type: integer, minimum: 1, maximum: 1000000}}
      target: {type: string}
      task: {type: string, enum: [auto, classification, regression]}
      seed: {type: integer, minimum: 0, maximum: 4294967295}
