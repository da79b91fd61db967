import { withCleanups } from '@stumper/runtime'
import {
  BadInput,
  chaosTypeNames,
  chaosTypeOf,
  counted,
  guidedSpecOf,
  type Leaf,
  leafOfSpec,
  suggestion,
  type Window,
} from '@stumper/shared'
import { packTelemetry } from '@stumper/telemetry/packing'
import { z } from 'zod'
import { watchInterruption } from '../session/interruption.ts'
import { printJson, say } from '../session/terminal.ts'

export interface PackFlags {
  normal?: Window
  abnormal?: Window
  fault?: unknown[]
  namespace?: string
  out: string
  json?: boolean
}

function leafOf(given: unknown): Leaf {
  const spec = z.record(z.string(), z.unknown()).catch({}).parse(given)
  const [type, leaf] = [String(spec.chaos_type), leafOfSpec(spec)]
  if (!chaosTypeOf(type)) throw new BadInput(`--fault has no type ${type}: ${suggestion(type, chaosTypeNames)}`)
  if (!leaf) throw new BadInput(`--fault needs its service, as in "${type} app=cart".`)
  const stray = Object.keys(spec).find((field) => !(field in guidedSpecOf(leaf, 'any', 'any')))
  if (stray) throw new BadInput(`${type} has no field ${stray}. "stumper faults ${type}" lists its own.`)
  return leaf
}

export function pack(
  paths: readonly string[],
  { normal, abnormal, fault = [], out: folder, ...flags }: PackFlags,
): Promise<void> {
  if (!normal !== !abnormal) throw new BadInput('Give both --normal and --abnormal.')
  const request = {
    paths,
    folder,
    windows: normal && abnormal && { normal, abnormal },
    leaves: fault.map(leafOf),
    namespace: flags.namespace,
  }
  return withCleanups(async (defer) => {
    const packed = await packTelemetry({ ...request, signal: watchInterruption(defer).signal })
    const { spans, logs, gauges } = packed
    if (flags.json) return printJson({ datapack: folder, ...packed })
    say(
      `Wrote ${folder}: ${spans.normal} normal and ${spans.abnormal} abnormal spans, ${counted(logs, 'log line')} and ${counted(gauges, 'gauge sample')}.`,
    )
    say(`Next: stumper grade ${folder}`)
  })
}
