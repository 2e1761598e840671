# What `mlt install` applies after the CRD. It fills in the image and the built-in runtimes' overrides.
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
  - {apiGroups: [mlt.dev], resources: [mltrainings], verbs: [list, watch]}
  - {apiGroups: [mlt.dev], resources: [mltrainings/status], verbs: [update]}
  # Some clusters ask this of whoever sets blockOwnerDeletion.
  - {apiGroups: [mlt.dev], resources: [mltrainings/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, create, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [mlt-store], verbs: [list, watch]}
  # Only the machine of an agent that has fallen silent.
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: *cluster-wide
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mlt-operator}
subjects: &subjects
  - {kind: ServiceAccount, name: mlt-operator, namespace: mlt-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: *operator
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [mlt-operator], verbs: [get, update, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [mlt-operator-tls], verbs: [get]}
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
  replicas: 1
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: mlt-operator
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      # Jobs cannot restart without it, so it leaves a dead machine sooner than the usual five minutes.
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
      containers:
        - name: operator
          args: [operator]
          ports: [{name: agents, containerPort: 7443}]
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
        .filter(f, !(f in ['suspend', 'deadline', 'recovery']))
  validations:
    - expression: "!has(oldObject.status) || !has(dyn(oldObject.status).attempt) || size(variables.changed) == 0"
      messageExpression: >-
        'spec.' + string(variables.changed[0]) + ' cannot change once the job has started; only suspend, deadline and
        recovery can. `mlt submit --replace` starts an edited job.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: *policy
spec: {policyName: mlt-started-jobs, validationActions: [Deny]}
