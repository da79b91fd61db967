image:
  repository: registry.example.com/stumper
aegis:
  server: https://aegis.example.com
  # For a user of the OIDC provider, set env.AEGIS_USERNAME and secretEnv.AEGIS_PASSWORD in place of these two.
  keyId: { name: stumper, key: aegis-key-id }
  keySecret: { name: stumper, key: aegis-key-secret }
clickhouse:
  url: http://clickhouse.example.com:8123
  password: { name: stumper, key: clickhouse-password }
nats:
  token: { name: stumper, key: nats-token }
console:
  token: { name: stumper, key: console-token }
kubernetes:
  backends: [aegis]
  watchAllNamespaces: true
systems:
  ts:
    poolSize: 5
