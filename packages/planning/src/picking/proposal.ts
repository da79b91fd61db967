import { type Axes, chaosTypes, describeLeaf, type Prediction, type Proposal, percent } from '@stumper/shared'
import type { OutcomeModel } from '../learning/outcome-model.ts'
import { fingerprintOf } from '../rules/fingerprint.ts'
import { cautionsOf } from '../rules/refusals.ts'
import type { Sighting } from '../system/exposure.ts'
import { codeEvidenceOf } from '../system/source-findings.ts'
import { cpuBudgetOf, type SystemFacts } from '../system/system-facts.ts'
import { type Interaction, meetingPointOf } from './batches.ts'
import type { Candidate } from './candidate.ts'
import { type FaultEffect, faultPriors } from './fault-priors.ts'
import type { Choice } from './picker.ts'
import { breakingDelayMs } from './sizing.ts'

/** A proposal before it has a place in a round. */
export type Draft = Omit<Proposal, 'id' | 'round' | 'probes'>

const figure = (value: number): number => Number(value.toPrecision(2))
const rounded = (value: number): number => Math.round(1000 * value) / 1000

const symptoms: Record<FaultEffect, string[]> = {
  delay: ['slow'],
  error: ['failed'],
  'wrong-answer': ['failed', 'wrong'],
  outage: ['failed'],
}

const meetings: Record<Interaction['kind'], (through: string) => string> = {
  amplification: (through) => `the delays add up in ${through}, which waits for each`,
  masking: (through) => `the faults meet at ${through}, where one's symptom can pass for another's`,
  'several-roots': (through) => `${through} runs into several of the faults, so it looks like the single cause`,
}

const sightings: Record<Sighting, string> = {
  seen: '',
  namesake: ' (judged by a span of the same name)',
  logged: ' at most (its log names the method)',
  hinted: ' at most (judged by route names)',
  unknown: ' at most (no span names the target)',
  cold: '',
}

function hypothesisOf({ candidates, interaction }: Choice): string {
  const faults = candidates.map(({ leaf }) => describeLeaf(leaf)).join(' + ')
  const lead = candidates.find(({ exposure }) => exposure?.worst) ?? candidates[0]
  const effects = candidates.flatMap(({ leaf }) => symptoms[faultPriors[leaf.chaos_type].effect])
  const symptom = [...new Set(effects)].join(' or ')
  const { worst, path = [], calls = 0 } = lead?.exposure ?? {}
  if (!lead?.exposure)
    return `${faults} should surface as ${symptom} requests at the entrance if users' requests pass there, which no traffic shows yet.`
  if (!worst)
    return `${faults} ${calls > 0 ? `may surface as ${symptom} requests, because it meets ${figure(calls)} calls a window, though no trace ties them to the entrance` : 'will probably do nothing, because recent traffic does not pass there'}.`
  const route = path.length > 1 ? ` by way of ${path.join(' > ')}` : ''
  const because = interaction
    ? meetings[interaction.kind](interaction.through)
    : `${percent(worst.requests / worst.endpoint.requests)} of them ${lead.exposure.sighting === 'seen' ? 'pass' : 'may pass'} there${route}`
  return `${faults} should surface as ${symptom} ${((interaction && meetingPointOf(candidates)) ?? worst.endpoint).name} requests, because ${because}.`
}

export function dataEvidenceOf({ leaf, exposure }: Candidate, facts: SystemFacts): string {
  if (!exposure) return `${leaf.app}: the pool is cold, so there is no traffic to read yet.`
  const { calls, meanMs, errorShare, worst, sighting, userShare } = exposure
  const sentences = [
    `${leaf.app}: the target has ${figure(calls)} calls a window${sightings[sighting]}, mean ${figure(meanMs)} ms, ${percent(errorShare)} failing, from ${percent(userShare)} of users' requests.`,
  ]
  if (worst) {
    const { name, requests, meanMs, errorShare, headroomMs } = worst.endpoint
    sentences.push(
      `${name} (${figure(requests)} a window, mean ${figure(meanMs)} ms, ${percent(errorShare)} failing) averages ${figure(worst.callsPerRequest)} of those calls a request and has ${figure(headroomMs)} ms of headroom to the SLO.`,
    )
  }
  const params = Object.values(chaosTypes[leaf.chaos_type].params).map((param) => param.capabilityParam)
  if (worst && params.some((name) => name === 'delay_ms' || name === 'latency_ms'))
    sentences.push(`${figure(breakingDelayMs(exposure))} ms a call would use that up.`)
  const cpu = leaf.chaos_type.endsWith('CPUStress') && cpuBudgetOf(facts, leaf.app)
  if (cpu) sentences.push(`It uses ${figure(cpu.usedCores)} of its ${cpu.limitCores} cores.`)
  return sentences.join(' ')
}

/** A batch is valid when any leaf is a cause, and hard when the judge misses any cause. */
export function predictionOf(candidates: readonly Candidate[], model: OutcomeModel, composedHard?: number): Prediction {
  const chances = candidates.map((candidate) => model.chances(model.describe(candidate)))
  const all = (chance: (leaf: (typeof chances)[number]) => number): number =>
    chances.reduce((product, leaf) => product * chance(leaf), 1)
  const noneValid = all(({ lands, breaks }) => 1 - lands * breaks)
  return {
    landed: rounded(1 - all(({ lands }) => 1 - lands)),
    valid: rounded(1 - noneValid),
    hard: rounded(composedHard ?? 1 - all(({ lands, breaks, misleads }) => 1 - lands * breaks * misleads)),
  }
}

function axesOfPuzzle(candidates: readonly Candidate[]): Axes {
  const most = (axis: keyof Axes): number => rounded(Math.max(...candidates.map(({ axes }) => axes[axis])))
  const fineBatch = candidates.length > 1 && candidates.every(({ leaf }) => chaosTypes[leaf.chaos_type].rung >= 4)
  return {
    granularity: fineBatch ? 1 : most('granularity'),
    user_impact: most('user_impact'),
    inference_distance: most('inference_distance'),
    blast_radius: most('blast_radius'),
  }
}

function reasonsFor(candidate: Candidate, facts: SystemFacts, model: OutcomeModel): string[] {
  const { leaf, exposure, preferred } = candidate
  const hops = exposure?.path.length
  const learned = model.lessonsAbout(model.describe(candidate)).slice(0, 3)
  const shifts = learned.map(
    ({ feature, shift }) =>
      `${shift > 0 ? 'for' : 'against'} its ${feature} (${shift > 0 ? '+' : ''}${shift.toFixed(1)})`,
  )
  return [
    `${leaf.chaos_type} on ${leaf.app} is on rung ${chaosTypes[leaf.chaos_type].rung}${hops ? `, about ${hops} hops from the symptom` : ''}; ${shifts.length > 0 ? `in log odds, results speak ${shifts.join(', ')}` : 'no result bears on it yet'}.`,
    ...(preferred ? [`memory.md says "${preferred}".`] : []),
    ...cautionsOf([leaf], facts).map(({ rule, reason }) => `Caution (${rule}): ${reason}.`),
  ]
}

export function draftOf(
  choice: Choice,
  facts: SystemFacts,
  model: OutcomeModel,
  origin: Proposal['origin'] = 'planner',
): Draft {
  const { candidates, interaction } = choice
  const leaves = candidates.map(({ leaf }) => leaf)
  return {
    leaves,
    hypothesis: hypothesisOf(choice),
    origin,
    fingerprint: fingerprintOf(leaves),
    interaction,
    prediction: predictionOf(candidates, model, choice.composedHard),
    axes: axesOfPuzzle(candidates),
    reasons: [...choice.reasons, ...candidates.flatMap((candidate) => reasonsFor(candidate, facts, model))],
    data_evidence: candidates.map((candidate) => dataEvidenceOf(candidate, facts)).join(' '),
    code_evidence: candidates.flatMap(({ findings }) => (findings ? codeEvidenceOf(findings) : [])),
  }
}
