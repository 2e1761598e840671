apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: own-script}
spec:
  image: pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
  code: .
  command: [python3, train.py, --lr, $(learningRate), --resume=$(resumeFrom), --checkpoints, $(checkpointDir), --output, $(outputDir)]
  hyperparameters: {learningRate: 3e-2}
  nodes: 2
