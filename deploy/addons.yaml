# What `mlt install --with NAME:key=value,...` takes and applies; src/setup/blueprint.c fills it in.
# Beside Kubernetes's own kinds, a Chart is a release of one of versions.yaml's charts, and Keys are a store's Secrets.
openebs:
  settings:
    engine: {type: string, enum: [hostpath, lvm, zfs, replicated], default: hostpath}
    fsType: {type: string, enum: [xfs, ext4, zfs], engines: [lvm, zfs, replicated]}
    path: &path {type: string, pattern: '^/.+', title: an absolute path, engines: [hostpath]}
    pool: {type: string, pattern: '^[\w][\w./+-]*$', title: a volume group's or a pool's name, engines: [lvm, zfs]}
    replicas: {type: integer, minimum: 1, maximum: 9, engines: [replicated]}
    default: {type: boolean, default: false}
  objects:
    - &privileged
      apiVersion: v1
      kind: Namespace
      metadata: {name: openebs, labels: &privileged-labels {pod-security.kubernetes.io/enforce: privileged}}
    - kind: Chart
      metadata: {name: openebs, namespace: openebs}
      values:
        engines:
          local: {lvm: {enabled: $(hasLvm)}, zfs: {enabled: $(hasZfs)}}
          replicated: {mayastor: {enabled: $(hasReplicated)}}
        localpv-provisioner: {hostpathClass: {enabled: false}}
        # Its log collection would bring a MinIO with a default password.
        loki: {enabled: false}
        alloy: {enabled: false}
    - $if: hostpath
      <<: &class
        apiVersion: storage.k8s.io/v1
        kind: StorageClass
        volumeBindingMode: WaitForFirstConsumer
        metadata:
          name: openebs-$(engine)
          annotations: &class-annotations {storageclass.kubernetes.io/is-default-class: $(isDefault)}
      metadata:
        name: openebs-hostpath
        annotations:
          <<: *class-annotations
          openebs.io/cas-type: local
          cas.openebs.io/config: $(hostpathConfig)
      provisioner: openebs.io/local
    - $if: lvm
      <<: *class
      provisioner: local.csi.openebs.io
      allowVolumeExpansion: true
      parameters: {storage: lvm, volgroup: $(pool), fsType: $(fsType)}
    - $if: zfs
      <<: *class
      provisioner: zfs.csi.openebs.io
      allowVolumeExpansion: true
      parameters: {poolname: $(pool), fstype: $(fsType)}
    - $if: replicated
      <<: *class
      provisioner: io.openebs.csi-mayastor
      allowVolumeExpansion: true
      parameters: {protocol: nvmf, repl: $(replicasText), fsType: $(fsType)}

seaweedfs:
  settings: &store-settings
    image: {type: string, minLength: 1}
    size: {type: string, pattern: '^[0-9]+[MGT]i?$', title: a size such as 500Gi, default: 100Gi}
    storageClass: &name {type: string, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$', title: a Kubernetes name, fixed: true}
    node: *name
    path: {<<: *path, engines: ~, fixed: true}
  objects:
    - &storage-namespace
      apiVersion: v1
      kind: Namespace
      metadata: {name: mlt-storage, labels: {pod-security.kubernetes.io/enforce: restricted}}
    - &keys {kind: Keys, metadata: {name: $(server), namespace: mlt-storage}, teams: $(teams)}
    - &local-class
      $if: node
      apiVersion: storage.k8s.io/v1
      kind: StorageClass
      metadata: {name: $(storageClass)}
      provisioner: kubernetes.io/no-provisioner
      reclaimPolicy: Retain
      volumeBindingMode: WaitForFirstConsumer
    - &local-volume
      $if: node
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: mlt-$(server)}
      spec:
        storageClassName: $(storageClass)
        capacity: {storage: $(size)}
        accessModes: [ReadWriteOnce]
        persistentVolumeReclaimPolicy: Retain
        local: {path: $(path)}
        nodeAffinity:
          required:
            nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [$(node)]}]}]
    - &claim
      $if: single
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: &store {name: $(server), namespace: mlt-storage, labels: &labels {app.kubernetes.io/name: $(server)}}
      spec: &claim-spec
        accessModes: [ReadWriteOnce]
        storageClassName: $(storageClass)
        resources: {requests: {storage: $(size)}}
    - &service
      $if: single
      apiVersion: v1
      kind: Service
      metadata: *store
      spec: {selector: *labels, ports: [{name: s3, port: 80, targetPort: 9000}]}
    - &policy
      $if: single
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: *store
      spec: {podSelector: {matchLabels: *labels}, ingress: [{ports: [{port: 9000}]}]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: *store
      spec:
        <<: &one-server {replicas: 1, strategy: {type: Recreate}, selector: {matchLabels: *labels}}
        template:
          # It reads the teams' keys when it starts.
          metadata: {labels: *labels, annotations: {mlt.dev/teams: $(teamsDigest)}}
          spec:
            <<: &pod
              automountServiceAccountToken: false
              enableServiceLinks: false
              securityContext: &user
                runAsNonRoot: true
                runAsUser: 1000
                runAsGroup: 1000
                fsGroup: 1000
                fsGroupChangePolicy: OnRootMismatch
            volumes:
              - &data {name: data, persistentVolumeClaim: {claimName: $(server)}}
              - &tmp {name: tmp, emptyDir: {}}
              - &team-keys {name: keys, secret: {secretName: $(server)-teams}}
            containers:
              - <<: &container
                  name: $(server)
                  image: $(image)
                  resources: {requests: {cpu: 100m, memory: 256Mi}}
                  terminationMessagePolicy: FallbackToLogsOnError
                  securityContext: &confined
                    allowPrivilegeEscalation: false
                    capabilities: {drop: [ALL]}
                    runAsNonRoot: true
                    seccompProfile: {type: RuntimeDefault}
                # Only S3 checks credentials, so the master, the volume server and the filer stay on loopback.
                command:
                  - sh
                  - -ec
                  - |
                    for key in /keys/*; do
                      bucket=${key##*/}
                      actions=$(printf '"%s:%s",' Read "$bucket" Write "$bucket" List "$bucket")
                      teams="$teams,$(printf '{"name": "%s", "actions": [%s], "credentials": [{"accessKey": "%s",
                        "secretKey": "%s"}]}' "$bucket" "${actions%,}" "$bucket" "$(cat "$key")")"
                    done
                    echo "{\"identities\": [${teams#,}]}" >/tmp/s3.json
                    exec weed server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
                      -master.volumeSizeLimitMB=1024 -volume.max=100000 -volume.preStopSeconds=0 \
                      -s3 -s3.config=/tmp/s3.json -s3.ip.bind=0.0.0.0 -s3.port=9000 -s3.port.iceberg=0 -s3.iam=false
                env:
                  - &home {name: HOME, value: /tmp}
                  - {name: AWS_ACCESS_KEY_ID, valueFrom: &root-user {secretKeyRef: {name: $(server)-root, key: user}}}
                  - name: AWS_SECRET_ACCESS_KEY
                    valueFrom: &root-password {secretKeyRef: {name: $(server)-root, key: password}}
                  # Without it, the S3 server's gRPC port would take new identities from anyone.
                  - {name: WEED_JWT_FILER_SIGNING_KEY, valueFrom: *root-password}
                volumeMounts:
                  - &data-mount {name: data, mountPath: /data}
                  - &tmp-mount {name: tmp, mountPath: /tmp}
                  - &keys-mount {name: keys, mountPath: /keys, readOnly: true}
                readinessProbe: {httpGet: {path: /healthz, port: 9000}, periodSeconds: 1, timeoutSeconds: 5}
                lifecycle:
                  postStart:
                    exec:
                      command:
                        - sh
                        - -c
                        - |
                          for key in /keys/*; do
                            bucket=${key##*/}
                            until printf 's3.bucket.create -name %s\ns3.bucket.list\n' "$bucket" |
                              weed shell -master 127.0.0.1:9333 -filer 127.0.0.1:8888 | grep -q "$bucket.*size:"; do
                              sleep 1
                            done
                          done

minio:
  settings:
    <<: *store-settings
    tenant: {type: integer, minimum: 1, maximum: 64, fixed: true}
  objects:
    - *storage-namespace
    - *keys
    - *local-class
    - *local-volume
    - *claim
    - *service
    - *policy
    - $if: single
      apiVersion: apps/v1
      kind: Deployment
      metadata: *store
      spec:
        <<: *one-server
        template:
          metadata: {labels: *labels}
          spec:
            <<: *pod
            volumes: [*data, *tmp]
            containers:
              - <<: *container
                command: [minio, server, /data/minio]
                env:
                  - *home
                  - &minio-user {name: MINIO_ROOT_USER, valueFrom: *root-user}
                  - &minio-password {name: MINIO_ROOT_PASSWORD, valueFrom: *root-password}
                  - {name: MINIO_BROWSER, value: "off"}
                  - {name: MINIO_UPDATE, value: "off"}
                volumeMounts: [*data-mount, *tmp-mount]
                readinessProbe: {httpGet: {path: /minio/health/cluster, port: 9000}, periodSeconds: 1, timeoutSeconds: 5}
    - {$if: tenant, apiVersion: v1, kind: Namespace, metadata: {name: minio-operator}}
    - {$if: tenant, kind: Chart, metadata: {name: minio-operator, namespace: minio-operator}, values: {}}
    - $if: tenant
      apiVersion: minio.min.io/v2
      kind: Tenant
      metadata: *store
      spec:
        image: $(image)
        configuration: {name: minio-root}
        requestAutoCert: false
        pools:
          - name: pool-0
            servers: $(tenant)
            volumesPerServer: 1
            volumeClaimTemplate: {metadata: {name: data}, spec: *claim-spec}
            securityContext: *user
            containerSecurityContext: *confined
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: minio-teams-$(teamsDigest), namespace: mlt-storage}
      spec:
        template:
          spec:
            <<: *pod
            restartPolicy: OnFailure
            volumes: [*tmp, *team-keys]
            containers:
              - <<: *container
                env: [*home, *minio-user, *minio-password, {name: MC_UPDATE, value: "off"}]
                volumeMounts: [*tmp-mount, *keys-mount]
                command:
                  - sh
                  - -ec
                  - |
                    export MC_HOST_s3="http://$MINIO_ROOT_USER:$MINIO_ROOT_PASSWORD@minio"
                    until mc ls s3 >/dev/null; do sleep 1; done
                    for key in /keys/*; do
                      bucket=${key##*/}
                      printf '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": ["s3:ListBucket",
                        "s3:GetBucketLocation", "s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload",
                        "s3:ListBucketMultipartUploads", "s3:ListMultipartUploadParts"],
                        "Resource": ["arn:aws:s3:::%s", "arn:aws:s3:::%s/*"]}]}' "$bucket" "$bucket" >/tmp/policy.json
                      mc mb --ignore-existing "s3/$bucket"
                      mc admin policy create s3 "$bucket" /tmp/policy.json
                      printf '%s\n%s\n' "$bucket" "$(cat "$key")" | mc admin user add s3
                      case "$(mc admin user info s3 "$bucket")" in
                        *"PolicyName: $bucket"*) ;;
                        *) mc admin policy attach s3 "$bucket" --user "$bucket" ;;
                      esac
                    done

nvidia:
  settings:
    timeSlices: {type: integer, minimum: 2, maximum: 1000}
    discovery: {type: boolean, default: true}
  objects:
    - {<<: *privileged, metadata: {name: nvidia-device-plugin, labels: *privileged-labels}}
    - kind: Chart
      metadata: {name: nvidia, namespace: nvidia-device-plugin}
      values:
        # The plugin runs only on nodes that are labelled as having a GPU, and this labels them.
        gfd: {enabled: $(discovery)}
        # GPU nodes often have taints of their own.
        tolerations: [{operator: Exists}]
        config: {$if: timeSlices, map: {default: $(timeSlicing)}}

# The rest are what `mlt cluster up` adds on EKS.
autoscaler:
  settings:
    cluster: {type: string, minLength: 1}
    region: {type: string, minLength: 1}
    kubernetes: {type: string, pattern: '^1\.[0-9]+$', title: a version such as 1.35}
  required: [cluster, region, kubernetes]
  objects:
    - kind: Chart
      metadata: {name: autoscaler, namespace: kube-system}
      values:
        fullnameOverride: cluster-autoscaler
        autoDiscovery: {clusterName: $(cluster)}
        awsRegion: $(region)
        image: {tag: v$(kubernetes).0}
        rbac: {serviceAccount: {name: cluster-autoscaler}}
        extraArgs: {expander: least-waste}

efa:
  settings: {}
  objects:
    - {kind: Chart, metadata: {name: efa, namespace: kube-system}, values: {tolerations: [{operator: Exists}]}}

ebs:
  settings: {}
  objects:
    - <<: *class
      metadata: {name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
      provisioner: ebs.csi.aws.com
      allowVolumeExpansion: true
      parameters: {type: gp3, encrypted: "true"}
