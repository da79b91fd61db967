# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Experiment
metadata: { name: slow-greeter }
spec:
  system: hello
  backend: local
  hypothesis: Users are still greeted while the greeter takes 300 ms.
  faults:
    - type: JVMLatency
      target: greeter
      params: { class: Greeter, method: greet, latency_duration: 300 }
  probes:
    - name: still-greeted
      type: http
      mode: Continuous
      url: http://front.{namespace}/hello?name=Ada
      comparator: { criteria: "==", value: 200 }
    - name: within-a-second
      type: trace
      service: front
      metric: p50_ms
      comparator: { criteria: "<", value: 1000 }
