# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Experiment
metadata: { name: litmus-slow-tax }
spec:
  system: shop
  backend: litmus
  hypothesis: Quotes stay fast while the tax service answers late.
  faults:
    - type: pod-http-latency
      target: tax
      params: { port: 8080, delay_duration: 300 }
  probes:
    - name: quotes-stay-fast
      type: trace
      service: pricing
      operation: POST /quotes
      metric: p95_ms
      comparator: { criteria: "<", value: 250 }
