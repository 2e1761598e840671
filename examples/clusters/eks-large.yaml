# Two teams, multi-node training over EFA, and no GPU node while there is no job.
apiVersion: mlt.dev/v1alpha1
kind: MLCluster
metadata: {name: research}
spec:
  provider: eks
  region: us-east-1
  teams: [vision, speech]
  dataBuckets: [example-datasets]
  allowedNetworks: [203.0.113.0/24]
  tags: {cost-center: research}
  nodeGroups:
    - {name: h100, gpu: H100, gpuCount: 8, max: 4, efa: true, localNvme: true}
    - {name: l4-spot, gpu: L4, max: 8, spot: true}
    - name: preprocess
      instanceType: m6i.4xlarge
      max: 10
      diskSize: 500Gi
      taints: [{key: dedicated, value: preprocess, effect: NoSchedule}]
