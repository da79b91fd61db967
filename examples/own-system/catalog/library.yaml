apiVersion: aegis-chaos/v1beta
kind: PointManifest
metadata: { system: library, service: loans, instance: observed, chart_version: "1" }
spec:
  points:
    - capability: network_delay
      target: { namespace: library, source_app: loans, target_service: books }
    - capability: dns_error
      target: { namespace: library, app: loans, domain_patterns: [books] }
    - capability: cpu_stress
      target: { namespace: library, app: loans, container: loans }
---
apiVersion: aegis-chaos/v1beta
kind: PointManifest
metadata: { system: library, service: books, instance: observed, chart_version: "1" }
spec:
  points:
    - capability: pod_failure
      target: { namespace: library, app: books }
    - capability: http_response_abort
      target: { namespace: library, app: books, method: GET, path: "/books/{isbn}", port: 8080 }
    - capability: jvm_mysql_latency
      target: { namespace: library, app: books, db_name: library, table: book, sql_type: select }
