# What a job has beside its pods; src/operator/fixtures.c fills it in.
claim:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: $(claim)
    namespace: $(namespace)
    labels: {mlt.dev/training: $(name), mlt.dev/node: $(seat)}
    ownerReferences: $(claimOwners)
  spec:
    accessModes: [ReadWriteOnce]
    storageClassName: $(storageClass)
    resources: {requests: {storage: $(size)}}

fixtures:
  # Rendezvous ports have no authentication.
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: &own
      name: $(group)
      namespace: $(namespace)
      labels: &labels {mlt.dev/training: $(name)}
      ownerReferences: $(owners)
    spec:
      podSelector: &pods {matchLabels: *labels}
      ingress: [{from: [{podSelector: *pods}]}]
      # Any rule for egress denies the rest, so there are some only where the namespace denies it already.
      egress: $(egress)
  - $if: dns
    apiVersion: v1
    kind: Service
    metadata: {<<: *own, name: $(name)}
    spec: {clusterIP: None, publishNotReadyAddresses: true, selector: *labels}
  - $if: volcano
    apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    metadata: *own
    spec:
      minMember: $(least)
      minResources: $(leastResources)
      priorityClassName: $(priorityClassName)
      queue: $(volcanoQueue)
  - $if: coscheduling
    apiVersion: scheduling.x-k8s.io/v1alpha1
    kind: PodGroup
    metadata: *own
    spec: {minMember: $(least), minResources: $(leastResources)}

egress:
  - to: [{podSelector: *pods}]
  - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: mlt-system}}}]
    ports: [{port: 7443}]
  - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: mlt-storage}}}]
    ports: [{port: 9000}]
  - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]

# Merged into each pod, to tie it to those.
pod:
  - $if: dns
    spec: {subdomain: $(name)}
  - $if: queue
    metadata:
      labels: {kueue.x-k8s.io/queue-name: $(queue), kueue.x-k8s.io/pod-group-name: $(group)}
      annotations:
        kueue.x-k8s.io/pod-group-total-count: $(nodes)
        # Kueue would take a replacement that avoids a dead machine for a pod of another role.
        kueue.x-k8s.io/role-hash: trainer
  - $if: volcano
    metadata: {annotations: {scheduling.k8s.io/group-name: $(group)}}
  - $if: coscheduling
    metadata: {labels: {scheduling.x-k8s.io/pod-group: $(group)}}
