import type { Answer } from '@stumper/shared'
import { z } from 'zod'

const mostCauses = 100

const nameSchema = z.string().trim().min(1)
const servicesSchema = z
  .array(z.union([nameSchema, z.object({ service: nameSchema }).transform(({ service }) => service)]))
  .transform((services) => services.slice(0, mostCauses).map((service) => service.slice(0, 200)))

const printedSchema = z.object({
  causes: servicesSchema,
  root_causes: servicesSchema.nullish(),
  version: z.union([z.string(), z.number()]).nullish(),
  details: z.unknown().optional(),
})

export type PrintedAnswer = Pick<Answer, 'causes' | 'root_causes' | 'version' | 'details'>

function jsonOf(text: string): unknown {
  try {
    // Written out again, so that a value nested too deeply for that is no answer either.
    return JSON.parse(JSON.stringify(JSON.parse(text)))
  } catch {
    return undefined
  }
}

function withCauses(text: string): object | undefined {
  const value = jsonOf(text.trim())
  return typeof value === 'object' && value !== null && 'causes' in value ? value : undefined
}

function answerOf(printed: object): PrintedAnswer | undefined {
  const { data } = printedSchema.safeParse(printed)
  if (!data) return undefined
  const details = typeof data.details === 'string' ? data.details : (JSON.stringify(data.details ?? undefined) ?? '')
  return {
    causes: data.causes,
    ...(data.root_causes ? { root_causes: data.root_causes } : {}),
    version: String(data.version ?? '').slice(0, 100),
    details: details.slice(0, 2000),
  }
}

/** The last JSON object with `causes` that starts a line, whether it takes one line or is indented over several. */
export function printedAnswer(output: string): PrintedAnswer | undefined {
  const lines = output.replace(/^\uFEFF/, '').split(/\r\n?|\n/)
  let blockEnd = lines.length
  for (let index = lines.length - 1; index >= 0; index--) {
    const line = lines[index] ?? ''
    if (line.trimEnd() === '}') blockEnd = index + 1
    if (!line.trimStart().startsWith('{')) continue
    const opensBlock = line.startsWith('{')
    const last = withCauses(line) ?? (opensBlock ? withCauses(lines.slice(index, blockEnd).join('\n')) : undefined)
    // An earlier one may be a draft or the prompt's example, so it never stands in for a last one that is malformed.
    if (last) return answerOf(last)
    if (opensBlock) blockEnd = index
  }
  return undefined
}
