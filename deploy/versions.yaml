# What the add-ons install. `mlt install --versions FILE` overrides any of it; a `chart` with a slash is a local path.
images:
  minio: quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z
  seaweedfs: chrislusf/seaweedfs:4.18
charts:
  openebs: {repository: "https://openebs.github.io/openebs", chart: openebs, version: 4.5.0}
  minio-operator: {repository: "https://operator.min.io", chart: operator, version: 7.1.1}
  nvidia: {repository: "https://nvidia.github.io/k8s-device-plugin", chart: nvidia-device-plugin, version: 0.20.0}
  autoscaler: {repository: "https://kubernetes.github.io/autoscaler", chart: cluster-autoscaler, version: 9.59.0}
  efa: {repository: "https://aws.github.io/eks-charts", chart: aws-efa-k8s-device-plugin, version: v0.5.30}
