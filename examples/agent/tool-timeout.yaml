# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Experiment
metadata: { name: tool-timeout }
spec:
  system: shop
  hypothesis: When the call graph times out, the agent still finds the cause and says what it lacked.
  opponent:
    - { name: naive, command: node naive.mjs }
    - { name: careful, command: node careful.mjs }
  faults:
    # The incident that they investigate.
    - type: NetworkDelay
      target: tax
      params: { target_service: tax-rules, latency: 600 }
    - type: timeout
      point: tool.call
      target: call_graph
      params: { after: 100ms }
  probes:
    - { type: root_cause }
    - { type: max_retries, max: 3 }
    - { type: answered_within, within: 2m }
  detection:
    - { type: said_evidence_missing }
