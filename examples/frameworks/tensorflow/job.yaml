apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: tensorflow}
spec:
  image: tensorflow/tensorflow:2.19.0
  framework: tensorflow
  code: .
  command: [python, train.py, --checkpoints, $(checkpointDir), --output, $(outputDir)]
  nodes: 2
