# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Experiment
metadata: { name: slow-tax-rules }
spec:
  system: shop
  hypothesis: Browsing stays fast while the tax rules are slow to reach.
  runs: 3
  faults:
    - type: NetworkDelay
      target: tax
      params: { target_service: tax-rules, latency: 600 }
  probes:
    - type: slo
    - name: prices-stay-fast
      type: trace
      service: pricing
      operation: GET /prices/*
      metric: p95_ms
      comparator: { criteria: "<", value: 500 }
    - name: in-the-pool
      type: custom
      mode: Edge
      module: pool-namespace.ts
      with: { highest: 9 }
  detection:
    - name: tax-shows-it
      type: trace
      service: tax
      kind: Server
      metric: p50_ms
      comparator: { criteria: ">", value: 500 }
