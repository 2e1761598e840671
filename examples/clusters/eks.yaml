apiVersion: mlt.dev/v1alpha1
kind: MLCluster
metadata: {name: deep-learning}
spec:
  provider: eks
  region: us-west-2
  version: "1.35"
  nodeGroups:
    - {name: gpu, instanceType: g6.xlarge, min: 1, desired: 2, max: 4, labels: {workload-type: deep-learning}}
  addons: [openebs]
