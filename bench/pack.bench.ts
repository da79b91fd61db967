/** The time and the peak memory of `stumper pack`, on one input and on ten times as much. */
import { execFile } from 'node:child_process'
import { createWriteStream } from 'node:fs'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { promisify } from 'node:util'
import { createGzip } from 'node:zlib'
import { buildBundle, stumperScript } from './rig/bundle.ts'
import { peakMegabytesIn, reportingPeak } from './rig/peak-memory.ts'
import { inScratchFolder } from './rig/scratch.ts'
import { reportTarget } from './targets.ts'

const spansInRequest = 500
const attribute = (key: string, stringValue: string) => ({ key, value: { stringValue } })

/** Pairs of a call and its server span, spread over two minutes. */
function* requests(spans: number): Generator<string> {
  for (let first = 0; first < spans / 2; first += spansInRequest / 2) {
    const resourceSpans = ['web', `service-${(first / 250) % 20}`].map((service, depth) => ({
      resource: { attributes: [attribute('service.name', service)] },
      scopeSpans: [
        {
          spans: Array.from({ length: spansInRequest / 2 }, (_, index) => {
            const trace = first + index
            const start = BigInt(1_700_000_000_000 + ((trace * 7919) % 120_000)) * 1_000_000n
            const id = (level: number): string => (2 * trace + level + 1).toString(16).padStart(16, '0')
            return {
              ...{
                traceId: id(0).repeat(2),
                spanId: id(depth),
                parentSpanId: depth ? id(0) : '',
                name: 'GET /items',
                kind: 2,
              },
              startTimeUnixNano: String(start),
              endTimeUnixNano: String(start + BigInt(9_000_000 - depth * 4_000_000)),
              attributes: [attribute('http.request.method', 'GET'), attribute('url.path', `/items/${trace}`)],
            }
          }),
        },
      ],
    }))
    yield `${JSON.stringify({ resourceSpans })}\n`
  }
}

await buildBundle()
await inScratchFolder(async (folder) => {
  async function measure(spans: number): Promise<{ seconds: number; megabytes: number }> {
    const file = join(folder, `${spans}.jsonl.gz`)
    await pipeline(requests(spans), createGzip({ level: 1 }), createWriteStream(file))
    const windows = ['--normal', '1700000000..1700000060', '--abnormal', '1700000060..1700000120']
    const startedMs = performance.now()
    const args = [...reportingPeak, stumperScript, 'pack', file, ...windows, '--out', join(folder, `pack-${spans}`)]
    const { stderr } = await promisify(execFile)(process.execPath, args)
    const figures = { seconds: (performance.now() - startedMs) / 1000, megabytes: peakMegabytesIn(stderr) }
    console.log(`${spans} spans: ${figures.seconds.toFixed(1)} s, ${figures.megabytes.toFixed(0)} MB`)
    return figures
  }
  const [small, large] = [await measure(100_000), await measure(1_000_000)]
  reportTarget('time for ten times the input', large.seconds / small.seconds, '<=', 12)
  reportTarget('memory for ten times the input', large.megabytes / small.megabytes, '<=', 2)
})
