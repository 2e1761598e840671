apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: shell}
spec:
  image: pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
  code: .
  command: [bash, train.sh, --resume=$(resumeFrom), --checkpoints, $(checkpointDir), --output, $(outputDir)]
  nodes: 2
  processesPerNode: 2
