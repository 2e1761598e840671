# What every job's pod starts from; src/operator/pod.c adds the rest. Paths are those of src/agent/pod_layout.h.
metadata:
  annotations:
    kubectl.kubernetes.io/default-container: trainer
    # An autoscaler that evicts one pod to save a machine stops the whole job.
    cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    karpenter.sh/do-not-disrupt: "true"
spec:
  enableServiceLinks: false
  securityContext: {seccompProfile: {type: RuntimeDefault}}
  initContainers:
    - name: mlt
      args: [agent, --install, /mlt/bin]
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {cpu: "1", memory: 128Mi}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: mlt-bin, mountPath: /mlt/bin}
  containers:
    - name: trainer
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: mlt-bin, mountPath: /mlt/bin, readOnly: true}
        - {name: mlt-work, mountPath: /mlt/work}
        - {name: mlt-token, mountPath: /mlt/token, readOnly: true}
        - {name: mlt-namespace-store, mountPath: /mlt/namespace-store, readOnly: true}
        - {name: mlt-shm, mountPath: /dev/shm}
  volumes:
    - {name: mlt-bin, emptyDir: {}}
    - {name: mlt-work, emptyDir: {}}
    - name: mlt-token
      projected:
        sources:
          - serviceAccountToken: {audience: mlt.dev/operator, path: token, expirationSeconds: 86400}
    - {name: mlt-namespace-store, secret: {secretName: mlt-store, optional: true}}
    # As large as the pod's memory. The runtime's 64 MiB is too small for a DataLoader's workers.
    - {name: mlt-shm, emptyDir: {medium: Memory}}
