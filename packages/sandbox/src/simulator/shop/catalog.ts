import type { ManifestPoint } from '@stumper/aegis'
import { type ChaosType, chaosTypeNames, chaosTypes, type TargetShape } from '@stumper/shared'
import type { SimulatedService, SimulatedStep } from '../model.ts'

type RawTarget = ManifestPoint['target']

function allSteps(steps: readonly SimulatedStep[]): SimulatedStep[] {
  return steps.flatMap((step) => [
    step,
    ...allSteps(step.fallback ?? []),
    ...allSteps(step.kind === 'query' ? (step.miss?.steps ?? []) : []),
  ])
}

function targetsOf(service: SimulatedService): Record<TargetShape, RawTarget[]> {
  const { app, container, operations } = service
  const steps = operations.flatMap((operation) => allSteps(operation.steps))
  const peers = steps.map((step) => (step.kind === 'call' ? step.to.service.app : step.store))
  const methods = operations
    .flatMap((operation) => operation.methods)
    .map((one) => ({ app, class: one.class, method: one.method }))
  const main = { app, class: methods[0]?.class.replace(/\w+$/, 'Application'), method: 'main' }
  return {
    app: [{ app }],
    container: [{ app, container }],
    net: peers.map((peer) => ({ source_app: app, target_service: peer })),
    dns: steps.flatMap((step) => (step.kind === 'call' ? [{ app, domain_patterns: [step.to.service.app] }] : [])),
    // gRPC travels as HTTP/2, so a catalog mined from traffic can list it although HTTP chaos cannot touch it.
    http: operations.flatMap(({ protocol, verb, route, spanName }) => {
      if (protocol === 'queue') return []
      const request = protocol === 'http' ? { method: verb, path: route } : { method: 'POST', path: `/${spanName}` }
      return [{ app, ...request, port: 8080 }]
    }),
    method: methods.length > 0 ? [main, ...methods] : [],
    mutator: methods.map((method) => ({
      ...method,
      mutation_type_name: 'string',
      mutation_type: 2,
      mutation_strategy: 'empty',
    })),
    db: steps.flatMap((step) =>
      step.kind === 'query' && step.system === 'mysql'
        ? [{ app, db_name: step.database, table: step.table, sql_type: step.operation }]
        : [],
    ),
  }
}

const fromBytecode = (type: ChaosType): boolean => ['method', 'mutator'].includes(chaosTypes[type].shape)

/** Laid out like aegis's own manifests: for each service the `seed` points from bytecode, then the `observed` ones. */
export function manifestPointsOf(system: string, services: readonly SimulatedService[]): ManifestPoint[] {
  return services.flatMap((service) => {
    const targets = targetsOf(service)
    const types = chaosTypeNames.filter((type) => service.jvm || chaosTypes[type].family !== 'jvm')
    return [...types.filter(fromBytecode), ...types.filter((type) => !fromBytecode(type))].flatMap((type) => {
      const { capability, shape } = chaosTypes[type]
      const instance = fromBytecode(type) ? 'seed' : 'observed'
      const distinct = new Map(targets[shape].map((target) => [JSON.stringify(target), target]))
      return [...distinct.values()].map((target) => ({
        service: service.app,
        instance,
        chart_version: `${instance}-genesis`,
        capability,
        target: { ...target, namespace: system },
      }))
    })
  })
}
