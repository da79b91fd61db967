import type { SystemStatus } from '@stumper/operations/table'
import { capSequence } from '@stumper/planning'
import {
  baseLimits,
  type Campaign,
  capWindow,
  counted,
  families,
  familyOf,
  familyTally,
  liveCampaign,
  type OpenPuzzle,
} from '@stumper/shared'
import type { Scoreboard } from '../../read-model/scoreboard.ts'
import type { SystemSummary } from '../../read-model/system-summary.ts'
import { pauseAdvice } from '../../state-directory/paused-file.ts'
import { type Content, html, joinedBy, type Markup } from '../markup.ts'
import { bar, card, countLink, type Links, link, moment, outcomeMeanings, percentOrDash, whole } from '../parts.ts'

export function statusPill({ status }: Campaign, interrupted: SystemStatus['interrupted']): Markup {
  const shown = interrupted ? 'interrupted' : status
  return html`<span class="pill ${shown}">${shown}</span>`
}

export function interruptionCard(interrupted: SystemStatus['interrupted']): Content {
  const advice = html`<p>No applier is running, so nothing moves. To continue it: <code>${interrupted?.continue_with}</code></p>`
  return interrupted && card('It is interrupted', '', advice, 'alert')
}

export function pauseCard({ pause, config, id }: Campaign, { command }: Links): Content {
  if (!pause) return false
  // The caps are fixed at the start, so the same campaign would only pause again.
  const verb = pause.kind === 'caps' ? 'stop' : 'resume'
  const how =
    command &&
    html`To ${verb} it, use the button or <code>${command(`campaign ${verb}`)}${config.authored && ` --campaign ${id}`}</code>.`
  return card(
    'Why it paused',
    html`${pause.kind} · ${moment(pause.at)}`,
    html`<p><b>${pause.reason}</b></p>
      ${pause.tried.length > 0 && html`<h3>What was tried</h3><ul>${pause.tried.map((line) => html`<li>${line}</li>`)}</ul>`}
      <h3>What to do</h3><p>${pauseAdvice[pause.kind]} ${how}</p>`,
    'alert',
  )
}

const funnelSteps = [
  { step: 'injected', of: 'graded', meaning: 'The platform ran the fault.' },
  { step: 'landed', of: 'injected', meaning: 'Traces prove its effect.' },
  { step: 'valid', of: 'landed', meaning: 'Users felt it: the SLO broke.' },
  { step: 'hard', of: 'valid', meaning: 'RCA got it wrong.' },
] as const

export function funnelCard({ total, outcomes, excluded }: Scoreboard, links: Links): Markup {
  const steps = funnelSteps.map(
    (part) => html`<div>
      ${countLink(links, { reached: part.step }, total[part.step], html`<b>${whole(total[part.step])}</b><span class="name">${part.step}</span>`)}
      ${bar(total[part.step] / total.graded, `is-${part.step}`)}
      <p>${part.meaning}<br>${total[part.of] > 0 && `${percentOrDash(total[part.step], total[part.of])} of ${part.of}`}</p>
    </div>`,
  )
  const others = [...outcomes]
    .filter(([outcome]) => outcome !== 'valid')
    .map(([outcome, count]) =>
      countLink(
        links,
        { outcome },
        count,
        html`<span title="${outcomeMeanings[outcome]}">${whole(count)} ${outcome}</span>`,
      ),
    )
  const rest = joinedBy(' · ', [
    ...others,
    excluded > 0 &&
      countLink(
        links,
        { excluded: true, reached: 'graded' },
        excluded,
        `${whole(excluded)} excluded from these figures`,
      ),
  ])
  const note = html`Of ${countLink(links, { reached: 'graded' }, total.graded, `${whole(total.graded)} graded`)}. The aim is hard puzzles: faults that hurt users and mislead root-cause analysis (RCA).`
  return card(
    'From injected to hard',
    note,
    html`<div class="funnel">${steps}</div><p class="more soft">${others.length > 0 && 'Not valid: '}${rest}</p>`,
  )
}

const stageNames: [string, OpenPuzzle['stage'][]][] = [
  ['Waiting for a slot', ['planned', 'proposed']],
  ['Submitting', ['submitting']],
  ['Running', ['submitted']],
  ['Verifying', ['finished']],
  ['Grading', ['verified']],
]

export function inFlightCard(open: readonly OpenPuzzle[], links: Links): Markup {
  const rows = stageNames.map(([name, stages]) => {
    const here = open.filter(({ stage }) => stages.includes(stage))
    const idle = here.length === 0 && 'idle'
    const ids = here
      .slice(0, 20)
      .map(({ puzzle, stage }) => link(stage === 'planned' ? undefined : links.puzzle(puzzle), puzzle, 'id'))
    return html`<span class="${idle}">${name}</span><b class="${idle}">${here.length}</b><span>${ids}</span>`
  })
  return card(
    'In flight',
    `${counted(open.length, 'puzzle')} with no outcome yet.`,
    html`<div class="stages">${rows}</div>`,
  )
}

export function capsCard(summary: SystemSummary, campaign: Campaign | undefined): Markup {
  const window = capSequence(summary.recent.puzzles, [], liveCampaign(summary.system)?.id ?? '')
  const used = familyTally(window.map(familyOf))
  const limits = summary.recent.limits ?? baseLimits(campaign?.config.cap)
  const scale = 1.05 * Math.max(1, ...families.flatMap((family) => [used[family], limits[family]]))
  const rows = families.map(
    (family) => html`<span>${family}</span>
      <span class="cap">${bar(used[family] / scale, limits[family] > 0 && used[family] > limits[family] ? 'over' : '')}<u style="left:${(100 * limits[family]) / scale}%"></u></span>
      <span class="number"><b>${used[family]}</b>${limits[family] > 0 ? ` of ${limits[family]}` : html`<span class="soft">, none allowed</span>`}</span>`,
  )
  const note = `The system's last ${counted(window.length, 'fault')}. The mark is the most that a family may have in any ${capWindow}.`
  return card('Families against their caps', note, html`<div class="meters">${rows}</div>`)
}
