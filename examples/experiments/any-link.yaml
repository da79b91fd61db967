# yaml-language-server: $schema=../../schema/stumper.v1.schema.json
apiVersion: stumper/v1
kind: Experiment
metadata: { name: any-link }
spec:
  system: shop
  hypothesis: A link that is 20 ms slower never breaks the SLO.
  runs: 8
  faults:
    # Each run draws a service and one of its links from the catalog, with the seed.
    - type: NetworkDelay
      target: "{pricing,tax,promotions}"
      params: { latency: 20 }
