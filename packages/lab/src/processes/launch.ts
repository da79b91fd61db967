import { resolve } from 'node:path'
import type { Environment } from '@stumper/runtime'
import { packageFile } from '@stumper/runtime'
import { runsOnNode, type ServiceSpec } from '../system/format.ts'
import { fill, type Wiring, wiringValues } from '../system/placeholders.ts'

export interface ProcessPlacement extends Wiring {
  name: string
  /** The system file's folder. */
  folder: string
  otlpUrl: string
}

export interface Launch {
  argv: string[]
  cwd: string
  env: Environment
}

/** stumper's own secrets, and whatever would send a service's traffic or telemetry off the machine. */
const withheld = /^(OTEL_|AEGIS_|CLICKHOUSE_|NATS_|STUMPER_|NODE_OPTIONS$|(https?|all|grpc)_proxy$)/i

function telemetryVariables({ name, namespace, otlpUrl }: ProcessPlacement, pod: string): Environment {
  return {
    OTEL_SERVICE_NAME: name,
    OTEL_EXPORTER_OTLP_ENDPOINT: `${otlpUrl}/${namespace}/${name}/${pod}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
    OTEL_TRACES_EXPORTER: 'otlp',
    OTEL_LOGS_EXPORTER: 'otlp',
    OTEL_METRICS_EXPORTER: 'otlp',
    OTEL_RESOURCE_ATTRIBUTES: `service.namespace=${namespace}`,
    // The default detectors of Node's auto-instrumentation ask the clouds' metadata servers.
    OTEL_NODE_RESOURCE_DETECTORS: 'env',
    OTEL_BSP_SCHEDULE_DELAY: '1000',
    OTEL_BLRP_SCHEDULE_DELAY: '1000',
    OTEL_METRIC_EXPORT_INTERVAL: '5000',
    OTEL_METRIC_EXPORT_TIMEOUT: '5000',
  }
}

/** How one process of a service is started. */
export function launchOf(
  service: ServiceSpec,
  placement: ProcessPlacement,
  pod: string,
  inherited: Environment,
): Launch {
  const values = wiringValues(placement)
  const filled = (text: string): string => fill(text, (name) => values.get(name))
  const [program = '', ...args] = service.command.map(filled)
  const hooked = [program === 'node' ? process.execPath : program, '--require', packageFile('dist/lab-hook.cjs')]
  const env = {
    ...Object.fromEntries(Object.entries(inherited).filter(([name]) => !withheld.test(name))),
    ...telemetryVariables(placement, pod),
    HOST: '127.0.0.1',
    ...(service.port && { [service.port.env]: String(placement.port) }),
    ...Object.fromEntries(Object.entries(service.env).map(([name, value]) => [name, filled(value)])),
    ...(runsOnNode(service) && { STUMPER_HOOK: [process.pid, ...placement.peers.keys()].join(' ') }),
  }
  const argv = [...(runsOnNode(service) ? hooked : [program]), ...args]
  return { argv, cwd: resolve(placement.folder, service.cwd), env }
}
