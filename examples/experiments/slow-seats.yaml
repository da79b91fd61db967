# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Experiment
metadata: { name: slow-seats }
spec:
  system: ts
  # aegis injects a service's first link whichever is asked for, and Chaos Mesh reaches the exact one.
  backend: chaos-mesh
  hypothesis: A slow link to the seat service breaks search.
  faults:
    - type: NetworkDelay
      target: ts-travel-service
      params: { target_service: ts-seat-service, latency: 800 }
