import { derivePoints } from '@stumper/cluster'
import { type LabFacts, pointProblem } from '@stumper/lab'
import { chaosTypeNames, chaosTypes, type Point, type Profile, type Target, type TargetShape } from '@stumper/shared'
import { expressiblePoints } from '../points.ts'
import { labSupport } from './support.ts'

function* declaredPlaces({ services }: LabFacts): Generator<[app: string, shape: TargetShape, target: Target]> {
  for (const { name, peers, methods } of services) {
    for (const peer of peers) {
      yield [name, 'net', { target_service: peer }]
      yield [name, 'dns', { domain: peer }]
    }
    for (const [owner, method] of methods.map((one) => one.split('.'))) yield [name, 'method', { class: owner, method }]
  }
}

/** Services, pairs and methods come from the system file, and routes and tables from the traffic. */
export function labPoints(facts: LabFacts, profiles: readonly Profile[]): Point[] {
  const declared = [...declaredPlaces(facts)].flatMap(([app, shape, target]) =>
    chaosTypeNames
      .filter((type) => chaosTypes[type].shape === shape)
      .map((chaos_type) => ({ chaos_type, app, target })),
  )
  const workloads = facts.services.map(({ name }) => ({ app: name, container: name, port: 80, jvm: true }))
  const seen = derivePoints(workloads, profiles).map(({ target: { port: _port, ...target }, ...point }) => ({
    ...point,
    target,
  }))
  return expressiblePoints(labSupport, [...declared, ...seen]).filter((point) => !pointProblem(point, facts))
}
