import type { Grade, Outcome, Puzzle } from '@stumper/shared'
import { counted } from '@stumper/shared'
import { type Content, html, joinedBy, type Markup } from '../markup.ts'
import { outcomeMeanings } from '../parts.ts'
import { type CaseFile, causesOf, judgeOf, placeOfCause } from './case-file.ts'

const decoysShown = 3

const headings: Record<Outcome, string> = {
  valid: 'Why it was solved',
  absorbed: 'Why it is no puzzle: users did not feel it',
  'injection-noop': 'Why it is no puzzle: the fault did nothing',
  inconclusive: 'Why it cannot be judged',
  'environment-failure': 'Why it cannot be judged: the platform failed',
  cancelled: 'Why it cannot be judged: it was cancelled',
}

const ordinals = new Map([
  ['one', 'st'],
  ['two', 'nd'],
  ['few', 'rd'],
])
const ordinalRules = new Intl.PluralRules('en', { type: 'ordinal' })

export function ordinal(place: number): string {
  return `${place}${ordinals.get(ordinalRules.select(place)) ?? 'th'}`
}

function step(title: string, body: Content): Markup {
  return html`<div><h3>${title}</h3>${body}</div>`
}

function leadOf(file: CaseFile, grade: Grade): Markup {
  const { services, leaves } = causesOf(file)
  const { name, ranking } = judgeOf(file)
  const cause = (service: string): Markup => html`<b class="cause">${service}</b>`
  const places = leaves.map(({ app, target }) =>
    target.target_service && services.includes(target.target_service)
      ? html`between ${cause(app)} and ${cause(target.target_service)}`
      : html`in ${cause(app)}`,
  )
  const hops = counted(grade.simulated_rca?.inference_chain_length ?? 0, 'hop')
  const where = html`The ${leaves.length > 1 ? 'faults are' : 'fault is'} ${joinedBy(' and ', [places.length > 1 && joinedBy(', ', places.slice(0, -1)), places.at(-1)])}, ${leaves.length > 1 && 'up to '}${hops} from what users saw.`
  const [first] = ranking
  const place = placeOfCause(ranking, services)
  if (!first) return html`${where} From the telemetry alone, ${name} found nothing to blame.`
  if (place === 1) return html`${where} From the telemetry alone, ${name} blamed ${cause(first)} first, which is right.`
  const found = place > 0 ? `put the true cause only ${ordinal(place)}` : 'did not suspect the true cause at all'
  const spared = !grade.hard && ' Most of its methods were right on their own, so the puzzle does not count as hard.'
  return html`${where} From the telemetry alone, ${name} blamed <b class="decoy">${first}</b> and ${found}.${spared}`
}

function stepsOf(grade: Grade): Content {
  const { leaves, slo, decoys } = grade
  const did = leaves.map(
    ({ app, verdict, evidence }) => html`<p>${leaves.length > 1 && html`<b>${app}</b> (${verdict}): `}${evidence}</p>`,
  )
  const misleads = decoys
    .slice(0, decoysShown)
    .map(
      ({ service, evidence }) =>
        html`<p><b class="decoy">${service}</b>${grade.path.includes(service) && ', on the way to the fault'}: ${evidence.replace(/\.?$/, '.')}</p>`,
    )
  const more =
    decoys.length > decoysShown &&
    html`<p class="soft">Also ${decoys
      .slice(decoysShown)
      .map(({ service }) => service)
      .join(', ')}.</p>`
  const gloss =
    decoys.slice(0, decoysShown).some(({ evidence }) => evidence.includes('self time')) &&
    html`<p class="note">Self time is what a service spends outside its own calls, working or queueing.</p>`
  return html`<div class="steps">
    ${leaves.length > 0 && step('What the fault did', did)}
    ${slo.impact && step('What users saw', html`<p>${slo.evidence}</p>`)}
    ${grade.outcome === 'valid' && step('What points elsewhere', decoys.length > 0 ? [misleads, more, gloss] : html`<p class="soft">No other service looks guilty.</p>`)}
  </div>`
}

function troubleOf(puzzle: Puzzle | undefined): Content {
  const { failure, disturbance } = puzzle?.ending ?? {}
  return [
    failure && html`<p><code>${failure.cause}</code> ${failure.detail}</p>`,
    disturbance && html`<p>${disturbance}</p>`,
  ]
}

/** The answer to the one question that a reader comes with, in a sentence and then in three steps. */
export function verdictCard(file: CaseFile): Markup {
  const { grade, puzzle } = file
  if (!grade)
    return html`<section class="card why"><h2>No outcome yet</h2>
      <p class="lead">It is at the stage “${puzzle?.stage}”. The evidence appears here once it is graded.</p>${troubleOf(puzzle)}</section>`
  const heading = grade.hard ? 'Why it is hard' : headings[grade.outcome]
  const lead = grade.outcome === 'valid' ? leadOf(file, grade) : outcomeMeanings[grade.outcome]
  return html`<section class="card why ${grade.hard && 'is-puzzling'}"><h2>${heading}</h2>
    <p class="lead">${lead}</p>${troubleOf(puzzle)}${stepsOf(grade)}</section>`
}
