import { type Axes, describeLeaf, type Grade, type Puzzle, stages } from '@stumper/shared'
import { describeGrade } from '../../state-directory/event-lines.ts'
import { type Content, html, joinedBy, type Markup } from '../markup.ts'
import { bar, card, moment, percentOrDash, prose, table } from '../parts.ts'
import type { CaseFile } from './case-file.ts'

const axisNames: [keyof Axes, string][] = [
  ['granularity', 'Granularity'],
  ['user_impact', 'User impact'],
  ['inference_distance', 'Inference distance'],
  ['blast_radius', 'Blast radius'],
]

function listOf(title: string, items: readonly Content[]): Content {
  return items.length > 0 && html`<h3>${title}</h3><ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`
}

export function evidenceCard({ puzzle }: CaseFile, grade: Grade): Markup {
  const { axes, retro_grade, calibrated } = grade
  const traces = grade.leaves.flatMap((leaf) => leaf.example_trace_ids).map((id) => html`<code>${id}</code>`)
  const meters = axisNames.map(
    ([axis, name]) =>
      html`<span>${name}</span>${bar(axes?.[axis] ?? 0)}<span class="number">${axes?.[axis].toFixed(2)}</span>`,
  )
  const facts = [
    `aegis's detector: ${retro_grade.detector_verdict ?? 'no verdict'}. SLO: ${retro_grade.slo_impact ?? 'unknown'}.`,
    retro_grade.notes,
    grade.control && 'A control experiment: it strikes a whole pod or container.',
    grade.entangled !== null && `The leaves ${grade.entangled ? 'meet' : 'do not meet'} in the same requests.`,
    calibrated &&
      `By real opponents' record, the difficulty is ${calibrated.difficulty} (${percentOrDash(calibrated.chance_hard, 1)} to stump).`,
  ]
  return card(
    'Evidence',
    axes &&
      'From 0 to 1: how fine the fault is, the share of requests harmed, its hops, and the share of traffic on broken endpoints.',
    html`${axes && html`<div class="meters">${meters}</div>`}
      ${listOf('Findings', facts.filter(Boolean))}
      ${listOf(
        'Endpoints that broke the SLO',
        grade.slo.breaches.map(({ endpoint, evidence }) => html`<code>${endpoint}</code> ${prose(evidence)}`),
      )}
      ${listOf('Probes', puzzle?.ending?.probes.map(({ name, phase, status, detail }) => `${name} (${phase}): ${status}. ${detail}`) ?? [])}
      ${traces.length > 0 && html`<h3>Example traces</h3><p>${joinedBy(' ', traces)}</p>`}`,
  )
}

export function hypothesisCard({ proposal, ending }: Puzzle, grade: Grade | undefined): Markup {
  const { hypothesis, prediction, interaction, data_evidence, code_evidence, reasons, leaves } = proposal
  const picked = leaves.map(describeLeaf)
  const ranOthers = ending?.leaves?.some((leaf, index) => describeLeaf(leaf) !== picked[index])
  const chances =
    prediction &&
    `Chances foreseen: lands ${percentOrDash(prediction.landed, 1)}, valid ${percentOrDash(prediction.valid, 1)}, hard ${percentOrDash(prediction.hard, 1)}.`
  return card(
    'Hypothesis',
    'Written before the fault ran.',
    html`<p>${hypothesis}</p><p class="soft">${grade?.prediction?.note ?? chances}</p>
      ${listOf('Picked, though the platform ran another point', ranOthers ? picked : [])}
      ${listOf('Why it was chosen', [...reasons, ...(interaction ? [`Interaction: ${interaction.kind}, through ${interaction.through}.`] : [])])}
      ${data_evidence && html`<h3>In the traffic</h3><p>${data_evidence}</p>`}
      ${listOf(
        'In the code',
        code_evidence.map(({ file, lines, what }) => html`<code>${file}:${lines}</code> ${what}`),
      )}`,
  )
}

export function historyCard({ grades, reached }: Puzzle): Markup {
  const passed = stages.flatMap((stage) =>
    stage !== 'graded' && reached[stage] ? [[moment(reached[stage]), stage]] : [],
  )
  const revisions = grades.map(({ revision, at, grade }) => [
    moment(at),
    html`<b>revision ${revision}:</b> ${describeGrade(grade)}`,
  ])
  return card('History and grade revisions', '', table(['When', 'What'], [...passed, ...revisions], 'history'))
}
