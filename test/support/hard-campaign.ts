import { histogramOf } from '@stumper/analysis'
import { profilesSchema, profileVersion } from '@stumper/shared'
import { freshConsole } from './console.ts'
import { gradeOf, hard, scriptedCampaign } from './scripted-campaign.ts'

export const markupName = `<img src=x>"'&</svg>`
const path = ['web', 'checkout', '__proto__', 'cart', 'db']
const others = [markupName, 'constructor', ...Array.from({ length: 33 }, (_, index) => `service-number-${index}`)]
const services = [...path, ...others]
const calls = [
  ...path.slice(1).map((_, hop) => [hop, hop + 1]),
  ...others.map((_, index) => [index < 6 ? 0 : 3 + (index >> 1), 5 + index]),
]

/** Forty services, each with a server operation and a client operation for each call. */
function profileOf(start_ms: number, addedMs: number) {
  const operation = (service: string, name: string, kind: string) => {
    const slow = path.slice(0, -1).includes(service) && !others.includes(name)
    const duration = histogramOf(Array.from({ length: 40 }, (_, index) => 5 + index / 4 + (slow ? addedMs : 0)))
    const counts = { count: 40, errors: 0, own_errors: 0, childless: 0 }
    return {
      service,
      name,
      kind,
      root: name === 'GET /web',
      ...counts,
      duration,
      self: duration,
      reach: [[0, 40, 40]],
      slowest_trace: 't',
    }
  }
  const edge = (from: number, to: number) => ({
    from,
    to,
    count: 40,
    parents: 40,
    last: 0,
    errors: 0,
    disowned: 0,
    skewed: 0,
  })
  return {
    window: { start_ms, end_ms: start_ms + 300_000 },
    bucket_ms: 10_000,
    spans: 3160,
    operations: [
      ...services.map((service) => operation(service, `GET /${service}`, 'server')),
      ...calls.map(([from, to]) => operation(services[from], services[to], 'client')),
    ],
    edges: calls.flatMap(([from, to], index) => [
      edge(from, 40 + index),
      { ...edge(40 + index, to), transit: histogramOf([1]) },
    ]),
    services: [],
    gauges: [],
  }
}

export async function campaignWithHardPuzzle(env: Record<string, string> = {}) {
  const served = await freshConsole(env)
  const script = await scriptedCampaign(served)
  await script.play(markupName)
  const id = await script.play('cart')
  const stored = {
    version: profileVersion,
    namespace: 'shop0',
    normal: profileOf(0, 0),
    abnormal: profileOf(300_000, 300),
    examples: [
      {
        trace_id: 't',
        left_out: 0,
        spans: [
          {
            service: 'cart',
            name: markupName,
            depth: 0,
            start_ms: 0,
            duration_ms: 310,
            failed: false,
            logs: [{ severity: 'warn', text: 'slow reply' }],
          },
        ],
      },
    ],
  }
  const profiles = await served.log.objects.put(profilesSchema.parse(stored))
  await script.append(id, { type: 'puzzle.verified', data: { ...gradeOf('cart'), profiles } })
  await script.append(id, {
    type: 'puzzle.answered',
    data: {
      opponent: 'sleuth',
      causes: [markupName, 'web', 'WEB', 'cart'],
      details: markupName,
      calls: [{ tool: 'call_graph', args: '{}' }],
    },
  })
  await script.append(id, { type: 'puzzle.answered', data: { opponent: 'sleuth', causes: [], status: 'crashed' } })
  await script.regrade(id, {
    ...hard,
    path: path.slice(0, -1),
    hard_by: 'sleuth',
    panel: { caller: ['web'] },
    solution: [
      {
        about: 'cause',
        service: 'cart',
        says: 'Its calls are slow.',
        tool: 'call_graph',
        args: { service: 'cart' },
        figures: { normal: { p95_ms: 12 }, abnormal: { p95_ms: 310 } },
      },
    ],
    decoys: [{ service: markupName, evidence: 'Its pool ran dry.' }],
    scores: [
      {
        opponent: 'sleuth',
        version: '',
        top1: false,
        top3: true,
        reciprocal_rank: 1 / 3,
        precision: null,
        recall: null,
      },
    ],
  })
  return { ...served, script }
}
