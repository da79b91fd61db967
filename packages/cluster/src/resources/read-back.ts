import { type Leaf, type Target, targetSchema } from '@stumper/shared'
import { z } from 'zod'
import type { KubeObject } from '../api/objects.ts'
import { wildcardPath } from '../faults/chaos-mesh-recipes.ts'
import type { DirectBackendName, Fault } from '../faults/fault.ts'
import { type ParameterValue, readValue } from '../faults/parameters.ts'
import { type Recipe, type RecipeSite, valueAt } from '../faults/recipe.ts'
import { faultNamed, faults, recipeOf, recipeParameters } from '../faults/table.ts'
import { leafWith } from '../faults/written-fault.ts'

const engineSchema = z.object({
  appinfo: z.object({ applabel: z.string() }),
  experiments: z.array(
    z.object({
      name: z.string(),
      spec: z.object({ components: z.object({ env: z.array(z.object({ name: z.string(), value: z.string() })) }) }),
    }),
  ),
})

/** What a resource says, under the keys that recipes use. */
export interface Contents {
  backend: DirectBackendName
  kind: string
  site: RecipeSite
  at(key: string): unknown
}

export function contentsOf({ kind, spec, metadata: { namespace = '' } }: KubeObject): Contents {
  if (kind !== 'ChaosEngine') {
    const [appLabel = '', app = ''] = Object.entries(valueAt(spec, ['selector', 'labelSelectors']) ?? {})[0] ?? []
    const site = { namespace, appLabel, app: String(app) }
    return { backend: 'chaos-mesh', kind, site, at: (key) => valueAt(spec, key.split('.')) }
  }
  const engine = engineSchema.safeParse(spec).data
  const [appLabel = '', app = ''] = engine?.appinfo.applabel.split('=') ?? []
  const [experiment] = engine?.experiments ?? []
  const at = (key: string): unknown => experiment?.spec.components.env.find(({ name }) => name === key)?.value
  return { backend: 'litmus', kind: experiment?.name ?? '', site: { namespace, appLabel, app }, at }
}

function readFields({ at, site }: Contents, recipe: Recipe): [name: string, value: unknown][] {
  return Object.entries(recipe.fields).flatMap(([key, field]) =>
    at(key) === undefined || at(key) === '' ? [] : [[field.name, field.read(at(key), site)]],
  )
}

function leafIfIs(fault: Fault, contents: Contents): Leaf | undefined {
  const recipe = recipeOf(fault, contents.backend)
  if (recipe?.kind !== contents.kind) return undefined
  if (Object.entries(recipe.fixed).some(([key, value]) => contents.at(key) !== value)) return undefined
  const written = new Map(readFields(contents, recipe))
  const values: Record<string, ParameterValue> = {}
  for (const [name, parameter] of Object.entries(recipeParameters(fault, contents.backend))) {
    const value = readValue(parameter, written.get(name))
    if (value !== undefined) values[name] = value
    else if (parameter.required || parameter.fallback !== undefined) return undefined
  }
  return leafWith(fault, contents.site.app, values)
}

/** The leaf that a resource of ours stands for. A host fault names no service, so its app is empty. */
export function leafOfResource(resource: KubeObject): Leaf | undefined {
  const contents = contentsOf(resource)
  return faults.map((fault) => leafIfIs(fault, contents)).find(Boolean)
}

function mutatorTarget({ at }: Contents): Record<string, unknown> {
  const how = at('action') === 'constant' ? [at('from'), at('to')] : [at('strategy')]
  return { class: at('class'), method: at('method'), mutator_config: [at('action'), ...how].join(':') }
}

function targetOfResource(asked: Leaf, contents: Contents): Target {
  const fault = faultNamed(asked.chaos_type)
  const recipe = fault && recipeOf(fault, 'chaos-mesh')
  const said = recipe ? Object.fromEntries(readFields(contents, recipe)) : mutatorTarget(contents)
  // A resource without a type of statement hits them all.
  const implied = contents.at('action') === 'mysql' && asked.target.operation ? { operation: 'all' } : {}
  return targetSchema.safeParse({ ...implied, ...said }).data ?? {}
}

/** The leaf as aegis really ran it: the parameters that were asked for, at the target that its resource names. */
export function leafAsRun(asked: Leaf, resource: KubeObject): Leaf {
  const real = targetOfResource(asked, contentsOf(resource))
  const { route } = asked.target
  if (route && real.route && wildcardPath(route) === wildcardPath(real.route)) real.route = route
  const said = new Map(Object.entries(real))
  const moved = Object.entries(asked.target).some(([field, value]) => (said.get(field) ?? value) !== value)
  const { point_id: _pointId, ...withoutId } = asked
  return { ...(moved ? withoutId : asked), target: { ...asked.target, ...real } }
}
