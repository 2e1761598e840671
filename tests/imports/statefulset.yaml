apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Service, metadata: {name: trainer}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: trainer}
    spec:
      replicas: 3
      serviceName: trainer
      selector: {matchLabels: {app: trainer}}
      template:
        metadata: {labels: {app: trainer}}
        spec:
          containers:
            - name: main
              image: trainer:1
              command: [bash, -c, "torchrun --node_rank=${HOSTNAME##*-} train.py"]
              volumeMounts: [{name: scratch, mountPath: /scratch}]
            - {name: exporter, image: "exporter:1"}
      volumeClaimTemplates:
        - metadata: {name: scratch}
          spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 10Gi}}}
