import type { Random } from '@stumper/shared'
import type { RequestTemplate, System } from '../system/format.ts'
import { draw, fill } from '../system/placeholders.ts'

export interface PlannedRequest {
  /** The wait since the one before. */
  afterMs: number
  template: RequestTemplate
  path: string
  headers: Record<string, string>
  body: string | undefined
}

/** The users' requests, without end: a Poisson process that owes nothing to how the system answers. */
export function* plannedRequests({ rate, requests }: System['load'], random: Random): Generator<PlannedRequest, never> {
  const total = requests.reduce((sum, { weight }) => sum + weight, 0)
  const drawn = (text: string): string => fill(text, (name) => draw(name, random))
  for (;;) {
    const afterMs = (-1000 * Math.log(1 - random())) / rate
    let place = random() * total
    const template = requests.find(({ weight }) => {
      place -= weight
      return place < 0
    })
    if (!template) continue
    const { json, headers } = template
    const path = fill(template.path, (name) => encodeURIComponent(draw(name, random) ?? ''))
    const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), drawn(value)])
    yield {
      afterMs,
      template,
      path: path.replace(/[^!-~]+/g, encodeURI),
      headers: { ...(json !== undefined && { 'content-type': 'application/json' }), ...Object.fromEntries(named) },
      body: JSON.stringify(json, (_key, value) => (typeof value === 'string' ? drawn(value) : value)),
    }
  }
}
