apiVersion: mlt.dev/v1alpha1
kind: MLCluster
metadata: {name: deep-learning}
spec:
  provider: gke
  project: my-project
  region: us-central1
  nodeGroups:
    - {name: l4, gpu: L4, gpuCount: 2, max: 4, localNvme: true}
    - {name: a100-spot, gpu: A100, max: 2, spot: true, zone: us-central1-a}
