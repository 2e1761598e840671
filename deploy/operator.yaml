# What `mlt install` applies after the CRD. src/setup/blueprint.c fills it in.
apiVersion: v1
kind: Namespace
metadata:
  name: mlt-system
  labels: {app.kubernetes.io/name: mlt, pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: &operator
  name: mlt-operator
  namespace: mlt-system
  labels: &labels {app.kubernetes.io/name: mlt}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: &cluster-wide
  name: mlt-operator
  labels: *labels
rules:
  - {apiGroups: [mlt.dev], resources: [mlruntimes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: *cluster-wide
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mlt-operator}
subjects: &subjects
  - {kind: ServiceAccount, name: mlt-operator, namespace: mlt-system}
---
# What it may do in the namespaces that it serves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: &jobs {name: mlt-operator-jobs, labels: *labels}
rules:
  # It deletes only jobs with a ttlAfterFinished.
  - {apiGroups: [mlt.dev], resources: [mltrainings], verbs: [list, watch, delete]}
  - {apiGroups: [mlt.dev], resources: [mltrainings/status], verbs: [update]}
  # Some clusters ask this of whoever sets blockOwnerDeletion.
  - {apiGroups: [mlt.dev], resources: [mltrainings/finalizers], verbs: [update]}
  # It patches pods only to remove Kueue's finalizer.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, events], verbs: [list, watch, create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [mlt-store], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [create, patch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch, create, patch]}
  - {apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io], resources: [podgroups], verbs: [create, patch]}
---
$if: everywhere
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: *jobs
roleRef: &jobs-role {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mlt-operator-jobs}
subjects: *subjects
---
$each: namespaces
apiVersion: v1
kind: Namespace
metadata: {name: $(each)}
---
$each: namespaces
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {<<: *jobs, namespace: $(each)}
roleRef: *jobs-role
subjects: *subjects
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mlt-view
  labels: {<<: *labels, rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - {apiGroups: [mlt.dev], resources: [mltrainings, mltrainings/status, mltrainings/scale], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mlt-edit
  labels: {<<: *labels, rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - apiGroups: [mlt.dev]
    resources: [mltrainings, mltrainings/scale]
    verbs: [create, update, patch, delete, deletecollection]
---
# They have no namespace, so a team's `view` cannot cover them, and `mlt submit` checks a job against its runtime.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: &runtimes {name: mlt-runtimes, labels: *labels}
rules:
  - {apiGroups: [mlt.dev], resources: [mlruntimes], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: *runtimes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mlt-runtimes}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
---
# So that no job preempts it.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: *cluster-wide
value: 1000000000
description: For mlt's operator only.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: *operator
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [mlt-operator], verbs: [get, update, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [mlt-operator-tls], verbs: [get, update]}
  - {apiGroups: [""], resources: [services], resourceNames: [mlt-operator], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: *operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mlt-operator}
subjects: *subjects
---
apiVersion: v1
kind: Service
metadata: *operator
spec:
  selector: *labels
  ports: [{name: agents, port: 7443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: *operator
spec:
  replicas: 2
  selector: {matchLabels: *labels}
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      priorityClassName: mlt-operator
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm: {labelSelector: {matchLabels: *labels}, topologyKey: kubernetes.io/hostname}
      serviceAccountName: mlt-operator
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      # Jobs cannot restart without it, so it leaves a dead machine sooner than the usual five minutes.
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
      containers:
        - name: operator
          image: $(image)
          args:
            - operator
            - --agent-image=$(image)
            - --runtime-overrides=$(runtimeOverrides)
            - --namespaces=$(namespaceList)
            - --gang-patience=$(gangPatience)
          ports: [{name: agents, containerPort: 7443}, {name: metrics, containerPort: 8080}]
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 1, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2, timeoutSeconds: 5}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          terminationMessagePolicy: FallbackToLogsOnError
---
# A policy rather than a rule of the CRD, because those cannot see into lists with untyped items, such as `command`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: &policy
  name: mlt-started-jobs
  labels: *labels
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [mlt.dev], apiVersions: ["*"], resources: [mltrainings], operations: [UPDATE]}
  variables:
    - name: changed
      expression: >-
        (dyn(object.spec).filter(f, !(f in dyn(oldObject.spec))) +
        dyn(oldObject.spec).filter(f, !(f in dyn(object.spec)) || dyn(object.spec)[f] != dyn(oldObject.spec)[f]))
        .filter(f, !(f in ['suspend', 'nodes', 'deadline', 'recovery', 'ttlAfterFinished']))
  validations:
    - expression: "!has(oldObject.status) || !has(dyn(oldObject.status).attempt) || size(variables.changed) == 0"
      messageExpression: >-
        'spec.' + string(variables.changed[0]) + ' cannot change once the job has started; only suspend, nodes,
        deadline, recovery and ttlAfterFinished can. `mlt submit --replace` starts an edited job.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: *policy
spec: {policyName: mlt-started-jobs, validationActions: [Deny]}
