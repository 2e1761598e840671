apiVersion: mlt.dev/v1alpha1
kind: MLTraining
metadata:
  name: digits
spec:
  modelType: Neural Network
  trainingData: https://host/digits.csv
  hyperparameters: {learningRate: 0.01, batchSize: 100}
