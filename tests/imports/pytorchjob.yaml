apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: resnet
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: team-a, project: cats}
spec:
  nprocPerNode: "4"
  runPolicy: {backoffLimit: 5, activeDeadlineSeconds: 3600, cleanPodPolicy: All, suspend: true}
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          <<: &pod
            nodeSelector: {pool: gpu}
            imagePullSecrets: [{name: registry}]
            terminationGracePeriodSeconds: 60
            volumes: [{name: data, persistentVolumeClaim: {claimName: images}}]
          containers:
            - &container
              name: pytorch
              image: resnet:1
              command: [torchrun, --nnodes, "3", --master_addr=resnet-master-0, train.py]
              args: [--lr, $(LR), --nnodes, "7"]
              env:
                - {name: LR, value: "0.10"}
                - {name: MASTER_PORT, value: "1234"}
                - {name: TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token}}}
              envFrom: [{secretRef: {name: tracking}}]
              resources:
                limits: {nvidia.com/gpu: 4, cpu: 8, memory: 64Gi}
                requests: {cpu: 4, memory: 64Gi}
              volumeMounts: [{name: data, mountPath: /data}]
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          <<: *pod
          containers: [{<<: *container, image: "resnet:2"}]
