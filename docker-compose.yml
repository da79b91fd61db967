# The deployed shape on one machine, against the sandbox. docs/operations.md has the commands.
name: stumper

x-stumper: &stumper
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  NATS_URL: nats://nats:4222
  AEGIS_SERVER: http://sandbox:8082
  AEGIS_KEY_ID: pk_sandbox
  # The sandbox's port is not published, so only these services can show it.
  AEGIS_KEY_SECRET: &sandbox-secret ks_sandbox_only
  CLICKHOUSE_URL: http://clickhouse:8123
  CLICKHOUSE_DATABASE: sandbox
  STUMPER_SIMULATED: "1"
  STUMPER_HOST: 0.0.0.0
  STUMPER_PORT: "8080"
  # A sandbox puzzle takes seconds, and the default waits suit one that takes minutes.
  STUMPER_TIME_SCALE: "0.05"
  STUMPER_TELEMETRY_LAG_S: "0"
  STUMPER_TELEMETRY_DEADLINE_S: "10"

x-service: &service
  <<: *stumper
  environment: *settings
  depends_on:
    nats: { condition: service_healthy }
    sandbox: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
    interval: 5s
    start_period: 60s

services:
  nats:
    image: nats:2.10-alpine
    command: [nats-server, --jetstream, --store_dir=/data, --http_port=8222, --config=/etc/stumper/nats.conf]
    configs: [{ source: nats, target: /etc/stumper/nats.conf }]
    restart: unless-stopped
    volumes: ["log:/data"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 60s

  clickhouse:
    image: clickhouse/clickhouse-server:25.7
    restart: unless-stopped
    environment:
      # Leaves the default user without a password. No port is published.
      CLICKHOUSE_SKIP_USER_SETUP: "1"
    ulimits: { nofile: 262144 }
    volumes: ["telemetry:/var/lib/clickhouse"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      start_period: 60s

  sandbox:
    <<: *stumper
    command: [sandbox, shop, --state-dir, /state]
    environment:
      NATS_URL: nats://nats:4222
      STUMPER_HOST: 0.0.0.0
      STUMPER_PORT: "8082"
      STUMPER_SANDBOX_SECRET: *sandbox-secret
      STUMPER_SANDBOX_CLICKHOUSE_URL: http://clickhouse:8123
      STUMPER_SANDBOX_PUZZLE_S: ${STUMPER_SANDBOX_PUZZLE_S:-5}
    volumes: ["sandbox:/state"]
    depends_on:
      clickhouse: { condition: service_healthy }
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8082/')"]
      interval: 5s
      start_period: 60s

  planner:
    <<: *service
    command: [serve, planner]

  applier:
    <<: *service
    command: [serve, applier]

  verifier:
    <<: *service
    command: [serve, verifier]

  grader:
    <<: *service
    command: [serve, grader]

  console:
    <<: *service
    command: [serve, console]
    environment:
      <<: *settings
      STUMPER_STATE_DIR: /state
      STUMPER_CONSOLE_URL: http://127.0.0.1:8080
      STUMPER_CONSOLE_TOKEN: ${STUMPER_CONSOLE_TOKEN:?set it to a secret of 12 characters or more}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["state:/state"]

volumes:
  log:
  telemetry:
  sandbox:
  state:

configs:
  nats:
    # A power cut must not make the log forget that a fault was sent.
    content: "jetstream { sync_interval: always }"
