apiVersion: batch/v1
kind: Job
metadata: {name: job}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      subdomain: job
      containers:
        - name: main
          image: busybox
          command: [sh, -c, 'echo "node $JOB_COMPLETION_INDEX=$NODE_RANK of $(NODES)"']
          env:
            - {name: NODES, value: "2"}
            - name: NODE_RANK
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}
