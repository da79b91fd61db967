# yaml-language-server: $schema=../../schema/system.v1.schema.json
apiVersion: stumper/v1
kind: System
name: hello
entrance: front
services:
  front:
    command: [node, --require, ./tracing.cjs, front.cjs]
    port: { protocol: http }
    health: { path: /health }
    peers: [greeter]
    env:
      GREETER_URL: http://${peers.greeter}
  greeter:
    command: [node, --require, ./tracing.cjs, greeter.cjs]
    port: { protocol: http }
    methods:
      greeter.cjs: [Greeter.greet]
load:
  rate: 25
  requests:
    - { method: GET, path: "/hello?name=${one:Ada|Grace|Linus}" }
window: 3s
warmup: 1s
