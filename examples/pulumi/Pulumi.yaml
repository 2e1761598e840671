name: mlt-cluster
runtime: nodejs
description: A GPU cluster with mlt, and a first training job
config:
  clusterFile: {type: string, default: ../clusters/eks.yaml}
  imageArchive: {type: string, default: ../../build/mlt-image.tar}
  trainingData: {type: string, description: An s3:// or gs:// URI in one of the cluster file's dataBuckets}
