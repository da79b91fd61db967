import { isSupported, labelValue, readValue } from '@stumper/cluster'
import { chaosTypeNames, type Point, pointKey, targetSchema } from '@stumper/shared'
import type { Backend } from './port.ts'

/** Each point with the target fields that the backend can set, once. Those it cannot express are left out. */
export function expressiblePoints(supportOf: Backend['support'], points: readonly Point[]): Point[] {
  const targetFieldsOf = new Map(
    chaosTypeNames.flatMap((name) => {
      const support = supportOf({ name, chaos_type: name })
      if (!isSupported(support)) return []
      return [[name, Object.entries(support.parameters).filter(([field]) => field in targetSchema.shape)] as const]
    }),
  )
  const usable = new Map<string, Point>()
  for (const { chaos_type, app, target } of points) {
    const given = new Map(Object.entries(target))
    const wanted = targetFieldsOf.get(chaos_type)?.filter(([field, { required }]) => required || given.has(field))
    const values = wanted?.map(([field, parameter]) => [field, readValue(parameter, given.get(field))])
    if (!values || values.some(([, value]) => value === undefined) || !labelValue.test(app)) continue
    const point = { chaos_type, app, target: Object.fromEntries(values) }
    usable.set(pointKey(point), point)
  }
  return [...usable.values()]
}
