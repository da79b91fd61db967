import { isAmong, isSolved, missedCauses, placeOfCause, quantile } from '@stumper/analysis'
import { counted, type Grade, type Outcome, type Puzzle } from '@stumper/shared'
import { type Content, html, joinedBy, type Markup } from '../markup.ts'
import { card, duration, outcomeMeanings, percentOrDash, prose } from '../parts.ts'
import { type CaseFile, causesOf, judgeOf } from './case-file.ts'
import { whyWrong } from './rankings.ts'
import { crossesFault } from './service-graph.ts'
import { fairnessOf } from './solution.ts'
import { looksHealthy, serviceContrast } from './traffic.ts'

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

function ordinal(place: number): string {
  return `${place}${ordinals.get(ordinalRules.select(place)) ?? 'th'}`
}

/** A step with more paragraphs gets more of the width. */
function step(title: string, paragraphs: readonly Content[]): Markup {
  const said = paragraphs.filter(Boolean)
  return html`<div style="flex-grow:${Math.min(3, said.length)}"><h3>${title}</h3>${said}</div>`
}

function leadOf(file: CaseFile, grade: Grade): Markup {
  const { key, services, leaves } = causesOf(file)
  const { name, answer, ranking } = judgeOf(file)
  const cause = (service: string): Markup => html`<b class="cause">${service}</b>`
  const places = leaves.map(({ app, target }) =>
    target.target_service && services.includes(target.target_service)
      ? html`between ${cause(app)} and ${cause(target.target_service)}`
      : html`in ${cause(app)}`,
  )
  const hops = counted(grade.simulated_rca?.inference_chain_length ?? 0, 'hop')
  const where = html`The ${leaves.length > 1 ? 'causes are' : 'cause is'} ${joinedBy(' and ', [places.length > 1 && joinedBy(', ', places.slice(0, -1)), places.at(-1)])}, ${leaves.length > 1 && 'up to '}${hops} from what users saw.`
  const [first] = ranking
  const place = placeOfCause(ranking, services)
  if (!first) return html`${where} From the telemetry alone, ${name} found nothing to blame.`
  const missed = grade.meaning > 1 ? missedCauses(ranking, key) : []
  const score = answer && grade.scores[0]
  const begun = html`${where} From the telemetry alone, ${name} blamed ${cause(first)} first`
  if (place === 1 && missed.length > 0)
    return html`${begun}, but left ${joinedBy(
      ' and ',
      missed.map(([service = '']) => cause(service)),
    )} out of its first ${key.culprits.length}.`
  if (place === 1 && score && !isSolved(score)) return html`${begun}, but did not commit to exactly the causes.`
  if (place === 1) return html`${begun}, which is right.`
  const found = place > 0 ? `put the true cause only ${ordinal(place)}` : 'did not suspect the true cause at all'
  const outvoted = 'Most of its methods were right on their own, so the puzzle does not count as hard.'
  const spared = !grade.hard && html` ${grade.meaning > 1 ? fairnessOf(grade) : outvoted}`
  return html`${where} From the telemetry alone, ${name} blamed <b class="decoy">${first}</b> and ${found}.${spared}`
}

function trailOf(file: CaseFile, { path, decoys }: Grade): Content {
  const { services } = causesOf(file)
  const roleOf = (service: string): string =>
    isAmong(services, service) ? 'cause' : decoys.some((decoy) => decoy.service === service) ? 'decoy' : 'path'
  const stops = path.map((service) => html`<b class="${roleOf(service)}">${service}</b>`)
  return path.length > 1 && html`<p class="trail">From the entrance: ${joinedBy(' → ', stops)}</p>`
}

/** A fault in a proxy or on the wire leaves the service's own spans as they were, which is often the whole trick. */
function healthyCauses(file: CaseFile): Content[] {
  const { profiles } = file
  return causesOf(file).services.map((service) => {
    const contrast = profiles && serviceContrast(profiles, service)
    if (!contrast || !looksHealthy(contrast)) return false
    const { normal, abnormal } = contrast
    const [before, during] = [normal, abnormal].map((sample) => duration(quantile(sample.duration, 0.95)))
    const figures = `p95 ${during} against ${before} before, and ${percentOrDash(abnormal.errors, abnormal.count)} failed`
    return html`<p><b class="cause">${service}</b> itself looks healthy: the requests that it serves have ${prose(figures)}.</p>`
  })
}

function whatMisleads(file: CaseFile, grade: Grade): Content[] {
  const { decoys, path, panel_hard } = grade
  const [shown, others] = [decoys.slice(0, decoysShown), decoys.slice(decoysShown)]
  const { name, answer, ranking } = judgeOf(file)
  const [blamed = ''] = ranking
  const across = grade.hard && causesOf(file).leaves.some((leaf) => crossesFault(leaf, leaf.app, blamed))
  const stumped = grade.hard && answer
  return [
    grade.hard && html`<p>As for ${name}: ${whyWrong(file, grade, ranking)}</p>`,
    ...shown.map(
      ({ service, evidence }) =>
        html`<p><b class="decoy">${service}</b>${path.includes(service) && ', on the way to the fault'}: ${prose(evidence.replace(/\.?$/, '.'))}</p>`,
    ),
    others.length > 0 && html`<p class="soft">Also ${others.map(({ service }) => service).join(', ')}.</p>`,
    across &&
      html`<p><b class="decoy">${blamed}</b> is where the faulted calls were going, so it seems to be the one that fails.</p>`,
    ...(grade.hard ? healthyCauses(file) : []),
    stumped && !panel_hard && html`<p>The panel was not stumped.</p>`,
    decoys.length === 0 && !grade.hard && html`<p class="soft">No other service looks guilty.</p>`,
  ].filter(Boolean)
}

function stepsOf(file: CaseFile, grade: Grade): Content {
  const { leaves, slo, decoys } = grade
  const did = leaves.map(
    ({ app, verdict, evidence }) =>
      html`<p>${leaves.length > 1 && html`<b>${app}</b> (${verdict}): `}${prose(evidence)}</p>`,
  )
  const misleads = grade.outcome === 'valid' ? whatMisleads(file, grade) : []
  const said = [...leaves, ...(misleads.length > 0 ? decoys.slice(0, decoysShown) : [])]
  const gloss = said.some(({ evidence }) => evidence.includes('self time'))
  return html`<div class="steps">
      ${leaves.length > 0 && step('What the fault did', did)}
      ${slo.impact && step('What users saw', [html`<p>${prose(slo.evidence)}</p>`])}
      ${misleads.length > 0 && step('What misleads', misleads)}
    </div>
    ${gloss && html`<p class="gloss">Self time is what a service spends outside its own calls, working or queueing.</p>`}`
}

function troubleOf(puzzle: Puzzle | undefined): Content {
  const { failure, disturbance } = puzzle?.ending ?? {}
  return [
    failure && html`<p><code>${failure.cause}</code> ${failure.detail}</p>`,
    disturbance && html`<p>${disturbance}</p>`,
  ]
}

/** The answer to the one question that a reader comes with, in a sentence. */
export function verdictCard(file: CaseFile): Markup {
  const { grade, puzzle } = file
  if (!grade)
    return html`<section class="card why"><h2>No outcome yet</h2>
      <p class="lead">It is at the stage “${puzzle?.stage}”. The evidence appears here once it is graded.</p>${troubleOf(puzzle)}</section>`
  const isUnfair = grade.outcome === 'valid' && (grade.fairness ?? 'fair') !== 'fair'
  const heading = grade.hard ? 'Why it is hard' : isUnfair ? 'Why it is not fair' : headings[grade.outcome]
  const lead = grade.outcome === 'valid' ? leadOf(file, grade) : outcomeMeanings[grade.outcome]
  return html`<section class="card why ${grade.hard && 'is-puzzling'}"><h2>${heading}</h2>
    <p class="lead">${lead}</p>${troubleOf(puzzle)}${trailOf(file, grade)}</section>`
}

export function effectsCard(file: CaseFile, grade: Grade): Content {
  return grade.leaves.length > 0 && card('What happened', '', stepsOf(file, grade), 'effects')
}
