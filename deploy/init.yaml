# Train here with `mlt run {{file}}`, or on a cluster with `mlt submit {{file}} --follow`.
apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata:
  name: {{name}}
spec:
  # Workers start in this folder. `mlt submit` sends what git would not ignore.
  code: {{code}}
  # No shell reads the command. $(name) stands for a hyperparameter, or for one of mlt's paths:
  #   $(checkpointDir)  save here; after a restart it holds the newest complete checkpoint
  #   $(resumeFrom)     that checkpoint; with none, the argument is left out
  #   $(outputDir)      for the finished model
  #   $(dataDir)        the trainingData below
  command:
{{command}}
  # Try another value with --set hyperparameters.NAME=VALUE.
  hyperparameters:{{hyperparameters}}
  # A bucket, a URL or a local path, brought to each node before the workers start.
  # trainingData: s3://bucket/dataset

  # Each worker gets this framework's usual variables, such as its rank.
  framework: {{framework}}
  nodes: 1

  # Only a cluster uses the rest. `mlt run` takes your shell's Python and variables.
  image: {{image}}
  {{setup}}
  # resources: {gpu: 1, cpu: 4, memory: 16Gi}   # of each node
  # secrets: [hf-token]                         # Secrets whose keys become variables
