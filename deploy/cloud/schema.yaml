# The fields of an MLCluster, and of a catalog. src/cluster has the rules across fields.
cluster:
  type: object
  required: [apiVersion, kind, metadata, spec]
  properties:
    apiVersion: {type: string, enum: [mlt.dev/v1alpha1]}
    kind: {type: string, enum: [MLCluster]}
    metadata:
      type: object
      required: [name]
      properties:
        name: &name
          type: string
          pattern: ^[a-z]([-a-z0-9]{0,30}[a-z0-9])?$
          title: a name of up to 32 lower-case letters, digits and dashes that starts with a letter
    spec:
      type: object
      required: [provider, region]
      properties:
        provider: {type: string, enum: [eks, gke]}
        project:
          type: string
          pattern: ^[a-z][-a-z0-9]{4,28}[a-z0-9]$
          title: a project's ID, such as my-project-123
        region: &text {type: string, minLength: 1, maxLength: 200}
        version: &version
          type: string
          pattern: ^1\.[0-9]{1,2}$
          title: a Kubernetes version of two parts, such as 1.35
        nodeGroups:
          type: array
          maxItems: 29 # EKS allows 30, and one is the system's
          items:
            type: object
            required: [name]
            properties:
              name: *name
              instanceType: *text
              gpu: &gpu
                type: string
                pattern: ^[A-Za-z][-A-Za-z0-9]{0,40}[A-Za-z0-9]$
                title: a GPU's name, such as L4; their number goes in gpuCount
              gpuCount: &count {type: integer, minimum: 1, maximum: 1024}
              min: &size {type: integer, minimum: 0, maximum: 1000}
              desired: *size
              max: &max {type: integer, minimum: 1, maximum: 1000}
              labels:
                type: object
                maxProperties: 45
                additionalProperties: &labelValue
                  type: string
                  pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                  title: a value of 1 to 63 letters, digits, dashes, dots and underscores
              taints:
                type: array
                maxItems: 45
                items:
                  type: object
                  required: [key, effect]
                  properties:
                    key: *text
                    value: *labelValue
                    effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
              diskSize: &diskSize
                type: string
                pattern: ^[1-9][0-9]{0,5}(Gi|Ti)?$
                title: a size such as 200Gi or 1Ti
              localNvme: &flag {type: boolean}
              spot: *flag
              zone: *text
              efa: *flag
        addons: {type: array, maxItems: 20, items: {type: string, minLength: 1, maxLength: 1000}}
        teams:
          type: array
          minItems: 1
          maxItems: 100
          items:
            type: string
            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
            title: a namespace's name of lower-case letters, digits and dashes
        dataBuckets:
          type: array
          maxItems: 30 # they must fit one IAM policy
          items:
            type: string
            pattern: ^[a-z0-9][-a-z0-9_.]{1,61}[a-z0-9]$
            title: a bucket's name, without s3:// or gs:// and without a path
        image:
          type: string
          pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@]{0,500}$
          title: an image's name, such as registry.example.com/mlt:0.1.0
        cidr:
          type: string
          pattern: ^(10\.(25[0-5]|2[0-4][0-9]|1?[1-9]?[0-9]|10[0-9])|172\.(1[689]|2[0-9]|3[01])|192\.168)\.0\.0/16$
          title: a private /16 other than 172.17.0.0/16, such as 10.20.0.0/16
        allowedNetworks: {type: array, maxItems: 40, items: *text}
        tags: {type: object, maxProperties: 40, additionalProperties: {type: string, maxLength: 256}}
        backend:
          type: object
          minProperties: 1
          maxProperties: 1
          properties: {s3: &open {type: object}, gcs: *open, azurerm: *open, http: *open, pg: *open, kubernetes: *open, consul: *open}

catalog:
  type: object
  properties:
    eks: &cloud
      type: object
      properties:
        versions:
          type: object
          properties: {oldest: *version, standardSupport: *version, default: *version, newest: *version}
        system:
          type: object
          properties: {instanceType: *text, min: *size, max: *max, diskSize: *diskSize}
        gpuTypes: &patterns {type: array, items: *text}
        gpus:
          type: object
          additionalProperties:
            type: object
            properties:
              accelerator: *gpu
              attachesTo: *patterns
              counts:
                type: object
                additionalProperties: {type: object, properties: {instanceType: *text, mostVcpus: *count}}
        machines:
          type: object
          additionalProperties:
            type: object
            properties:
              vcpus: *count
              gpu: *gpu
              gpuCount: *count
              nvmeGb: {type: integer, minimum: 1, maximum: 1000000}
              efa: *count
              firstEfaCard: {type: integer, minimum: 0, maximum: 1}
              ssds: *count
              ssdsBuiltIn: *flag
              mostlySpot: *flag
        refused:
          type: object
          additionalProperties: {type: object, properties: {types: *patterns, reason: *text, instead: *text}}
        quotaPage: *text
        quotas:
          type: object
          additionalProperties:
            type: object
            properties: {types: *patterns, unit: {type: string, enum: [vCPUs, GPUs]}, onDemand: *text, spot: *text}
    gke: *cloud
