# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Experiment
metadata: { name: model-429 }
spec:
  system: shop
  hypothesis: When its first model returns 429, the agent retries at most 3 times and still answers.
  opponent:
    - { name: naive, command: node naive.mjs }
    - { name: careful, command: node careful.mjs }
  faults:
    # The incident that they investigate.
    - type: NetworkDelay
      target: tax
      params: { target_service: tax-rules, latency: 600 }
    - type: rate_limit
      point: llm.call
      target: "*-large"
      params: { retry_after: 50ms }
  probes:
    - { type: root_cause }
    - { type: max_retries, max: 3 }
  detection:
    - { type: alert_raised, contains: "429" }
