# What `mlt install --team NS` applies. A store's Secret comes with its Keys (addons.yaml).
apiVersion: v1
kind: Namespace
metadata: {name: $(team)}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: mlt, namespace: $(team)}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: mlt-store, namespace: $(team)}
data: {uri: $(uri), serviceAccountName: mlt}
