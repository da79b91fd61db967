import type { Fairness, Grade, SolutionStep } from '@stumper/shared'
import { z } from 'zod'
import { type Content, html } from '../markup.ts'
import { bar, card, duration, prose, whole } from '../parts.ts'
import type { CaseFile } from './case-file.ts'
import { exampleFor, waterfall } from './waterfall.ts'

const fairnessMeanings: Record<Fairness, string> = {
  fair: 'It is fair: what an opponent is shown singles out each cause.',
  ambiguous: 'It is ambiguous: a fault in another service would explain the evidence as well.',
  hidden: 'It is not fair: nothing that an opponent is shown points at a cause.',
}

export function fairnessOf({ fairness, also_accepted }: Grade): string {
  const accepted = also_accepted.length > 0 ? ` So ${also_accepted.join(' or ')} counts as right too.` : ''
  return fairness ? `${fairnessMeanings[fairness]}${accepted}` : ''
}

const headings: Record<SolutionStep['about'], string> = {
  alert: 'Start at the alert on',
  path: 'Follow it through',
  cause: 'A cause:',
  decoy: 'Rule out',
}

const figureNames: Record<string, string> = {
  lines: 'log lines',
  count: 'spans',
  errors: 'failed',
  p95_ms: 'p95',
  self_ms: 'self time',
  transit_ms: 'time in transit',
  mean: 'mean',
  max: 'most',
}

const sideSchema = z.union([z.number().transform((lines) => ({ lines })), z.record(z.string(), z.number().nullable())])
const rowSchema = z.object({ normal: sideSchema, abnormal: sideSchema })

/** The figures of the step's row that moved most, before and under the fault. */
function figureOf({ figures }: SolutionStep): Content {
  const { normal, abnormal }: Partial<Record<'normal' | 'abnormal', Record<string, number | null>>> =
    rowSchema.safeParse(figures).data ?? {}
  const pairs = Object.entries(figureNames).flatMap(([key, name]) => {
    const [before, during] = [normal?.[key], abnormal?.[key]]
    if (typeof before !== 'number' || typeof during !== 'number') return []
    const text = (value: number): string => (key.endsWith('_ms') ? duration(value) : whole(value))
    return { name, before, during, text, change: Math.abs(during - before) / (1 + Math.min(before, during)) }
  })
  const [first, second] = pairs.sort((a, b) => b.change - a.change)
  const shown = [first ?? [], second && second.change > 0.5 ? second : []].flat()
  return html`<div class="figures">${shown.map(({ name, before, during, text }) => {
    const most = Math.max(before, during)
    return html`<div class="meters"><span>${name} before</span>${bar(before / most, 'is-injected')}<span class="number">${text(before)}</span>
      <span>under the fault</span>${bar(during / most, 'is-hard')}<b class="number">${text(during)}</b></div>`
  })}</div>`
}

export function solutionCard({ profiles }: CaseFile, grade: Grade): Content {
  if (grade.solution.length === 0) return false
  const isFirstOfCause = (step: SolutionStep): boolean =>
    step === grade.solution.find(({ about, service }) => about === 'cause' && service === step.service)
  const steps = grade.solution.map((step, index) => {
    const { about, service, says, tool, args } = step
    const example = isFirstOfCause(step) && exampleFor(profiles?.examples ?? [], service)
    return html`<li><span class="step" aria-hidden="true">${index + 1}</span><div>
      <p><b>${headings[about]}</b> <b class="${about === 'alert' ? 'path' : about}">${service}</b> <code>${tool}(${Object.values(args).join(', ')})</code></p>
      <p>${prose(says.replace(/^(the|its) /, (word) => word.charAt(0).toUpperCase() + word.slice(1)))}</p>${figureOf(step)}${example && waterfall(example, service, step === grade.solution.find(isFirstOfCause))}</div></li>`
  })
  return card(
    'How to find the cause',
    `${fairnessOf(grade)} Each step names the evidence tool that shows it, and has its number on the call graph.`,
    html`<ol class="solution">${steps}</ol>`,
  )
}
