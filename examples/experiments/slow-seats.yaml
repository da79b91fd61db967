# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Experiment
metadata: { name: slow-seats }
spec:
  system: ts
  hypothesis: A slow link to the seat service breaks search.
  faults:
    - type: NetworkDelay
      target: ts-travel-service
      params: { target_service: ts-seat-service, latency: 800 }
