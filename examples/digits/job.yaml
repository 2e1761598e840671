# Handwritten digits with the built-in runtime, on two ranks. `make demo` writes the data and runs this.
apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata: {name: digits}
spec:
  modelType: Neural Network
  trainingData: data
  processesPerNode: 2
  hyperparameters: {learningRate: 0.003, batchSize: 64, epochs: 30}
