# A secret is always a reference, {name: <Secret>, key: <key>}, to a Secret in the release's namespace.

image:
  # Required. No image is published: build the Dockerfile and push it to a registry of your own.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

aegis:
  # Leave it empty to use only a direct backend.
  server: ""
  chaosServer: ""
  project: pair_diagnosis
  keyId: {}
  keySecret: {}
  # A PEM bundle, where aegis's certificate comes from a private CA.
  caCert: {}

clickhouse:
  # Required. The HTTP address of the server that holds the traces.
  url: ""
  database: otel
  user: default
  password: {}

nats:
  # An external NATS with JetStream. Without one, the chart runs a single server of its own.
  url: ""
  # Copies of the event log: 3 on an external cluster.
  logReplicas: 1
  # The bundled server asks for this token too.
  token: {}
  user: ""
  password: {}
  creds: {}
  caCert: {}
  bundled:
    image: nats:2.10-alpine
    # The event log. Its claim outlives an uninstall.
    storage: { size: 20Gi, className: "" }
    # Lets only this release's pods connect.
    networkPolicy: true
    resources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { cpu: "1", memory: 1Gi }

# Settings of each system, all optional:
#   ts:
#     entrance: ts-ui-dashboard
#     poolSize: 5
#     cap: {network: 40}
#     sourceDir: /sources/ts
#     sourceVolume: {persistentVolumeClaim: {claimName: ts-source}}   # mounted at sourceDir, in the planner
#     namespaces: [ts0, ts1]                                          # where `kubernetes.backends` get their rights
systems: {}

kubernetes:
  # Empty: no pod gets a token, and no Role is made. `aegis` only watches chaos resources.
  # `chaos-mesh` and `litmus` also create them, in the namespaces that `systems` lists.
  backends: []
  # Lets `aegis` watch in every namespace, by a read-only ClusterRole. aegis creates and deletes its namespaces, and
  # a Role can be installed only in one that exists.
  watchAllNamespaces: false
  # Opt-ins for faults that reach beyond a pod: node, host, kernel.
  allowedFaults: []

logLevel: info
# Further settings of every service. Each service below also takes its own env, secretEnv, volumes and volumeMounts.
env: {}
secretEnv: {}

planner:
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { cpu: "1", memory: 1Gi }
applier:
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { cpu: 500m, memory: 512Mi }
verifier:
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { cpu: "1", memory: 512Mi }
grader:
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { cpu: "1", memory: 1Gi }
console:
  # Required. At least 12 characters.
  token: {}
  # Host names under which an ingress or a proxy offers it.
  hosts: []
  # The state directory. Its claim outlives an uninstall.
  storage: { size: 5Gi, className: "" }
  resources:
    requests: { cpu: 50m, memory: 256Mi }
    limits: { cpu: "1", memory: 1Gi }

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Where every pod may run. Keep them off nodes that node faults may hit.
nodeSelector: {}
tolerations: []
affinity: {}
