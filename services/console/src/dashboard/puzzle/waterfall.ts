import { hostService, isAmong } from '@stumper/analysis'
import { counted, type ExampleTrace } from '@stumper/shared'
import { type Content, html } from '../markup.ts'
import { duration } from '../parts.ts'

type Span = ExampleTrace['spans'][number]

const deepestIndent = 8
const touches = (span: Span, service: string): boolean =>
  isAmong([span.service, hostService(span.peer ?? '') ?? ''], service)

/** The example in which the service, or a call to it, fails or takes the largest share of the time. */
export function exampleFor(examples: readonly ExampleTrace[], service: string): ExampleTrace | undefined {
  const weightOf = ({ spans }: ExampleTrace): number => {
    const wholeMs = Math.max(...spans.map(({ duration_ms }) => duration_ms))
    return Math.max(
      0,
      ...spans.filter((span) => touches(span, service)).map((span) => Number(span.failed) + span.duration_ms / wholeMs),
    )
  }
  return examples.filter((one) => weightOf(one) > 0).sort((a, b) => weightOf(b) - weightOf(a))[0]
}

export function waterfall({ trace_id, spans, left_out }: ExampleTrace, service: string, isOpen: boolean): Content {
  const wholeMs = Math.max(...spans.map(({ start_ms, duration_ms }) => start_ms + duration_ms), 0.001)
  const rows = spans.map(
    (span) => html`<li class="${touches(span, service) && 'here'} ${span.failed && 'failed'}">
      <span class="what" style="padding-left:${8 * Math.min(span.depth, deepestIndent)}px"><b>${span.service}</b> ${span.name}${span.peer && ` → ${span.peer}`}</span>
      <span class="lane"><i style="left:${(100 * span.start_ms) / wholeMs}%;width:${(100 * span.duration_ms) / wholeMs}%"></i></span>
      <span class="number">${span.failed && html`<span class="wrong">failed</span> `}${duration(span.duration_ms)}</span>
      ${span.logs?.map(({ severity, text }) => html`<samp class="${severity}">${severity}: ${text}</samp>`)}</li>`,
  )
  return html`<details ${isOpen && 'open'}><summary>A request through ${service}, with its log lines</summary>
    <ol class="waterfall">${rows}</ol>
    <p class="gloss">Trace <code>${trace_id}</code>, ${duration(wholeMs)}.${left_out > 0 && ` It leaves out ${counted(left_out, 'quick span')}.`}</p></details>`
}
