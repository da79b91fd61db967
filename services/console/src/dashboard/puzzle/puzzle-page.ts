import type { EventLog } from '@stumper/runtime'
import { loadProfiles } from '@stumper/runtime'
import {
  counted,
  currentGrade,
  describeLeaf,
  leavesThatRan,
  messageOf,
  namespaceOf,
  type Puzzle,
} from '@stumper/shared'
import { excludeControl } from '../controls.ts'
import { type Content, html, joinedBy } from '../markup.ts'
import { card, faultText, type Links, link, nothing, resultPill } from '../parts.ts'
import type { CaseFile } from './case-file.ts'
import { graphCard } from './graph-drawing.ts'
import { latencyCards } from './latency.ts'
import { opponentsCard, panelCard } from './rankings.ts'
import { evidenceCard, historyCard, hypothesisCard } from './record.ts'
import { solutionCard } from './solution.ts'
import { effectsCard, verdictCard } from './verdict.ts'

export async function caseFileOf(log: EventLog, puzzle: Puzzle, fallback: string | undefined): Promise<CaseFile> {
  const stored = await loadProfiles(log, puzzle).then(
    (profiles) => ({ profiles }),
    (error) => ({ profiles: null, problem: messageOf(error) }),
  )
  const { puzzle: id, system, criteria } = puzzle
  const entrance = criteria ? criteria.entrance : fallback
  return { id, system, entrance, leaves: leavesThatRan(puzzle), grade: currentGrade(puzzle), puzzle, ...stored }
}

function factsOf({ grade, puzzle, profiles, system }: CaseFile, links: Links): Content[] {
  const rca = grade?.simulated_rca
  const retried = puzzle?.proposal.retry_of
  return [
    rca &&
      `${counted(rca.inference_chain_length, 'hop')}, ${counted(rca.decoy_hypotheses.length, 'decoy')}, ${rca.estimated_difficulty} difficulty`,
    puzzle
      ? html`round ${puzzle.proposal.round} of ${link(links.overview(puzzle.campaign), puzzle.campaign, 'id')}`
      : system,
    retried && html`posed again for ${link(links.puzzle(retried), retried, 'id')}`,
    (puzzle && namespaceOf(puzzle)) ?? profiles?.namespace,
    puzzle?.submission && html`trace <span class="id">${puzzle.submission.trace_id}</span>`,
  ]
}

export function puzzlePage(file: CaseFile, links: Links): Content {
  const { id, leaves, grade, profiles, puzzle, problem } = file
  const result = {
    outcome: grade?.outcome ?? null,
    hard: grade?.hard ?? false,
    stage: puzzle?.stage ?? 'graded',
    excluded: puzzle?.excluded ?? false,
  }
  const faults = leaves.map((leaf, index) => {
    const verdict = grade?.leaves[index]?.verdict
    const role =
      grade?.roles[index] ?? (verdict === 'landed' && grade?.meaning === 2 ? 'landed, may be left out' : verdict)
    return html`<li>${faultText(describeLeaf(leaf), leaf.app)} ${role && html`<span class="pill ${role === 'cause' || role === 'distractor' ? role : ''}">${role}</span>`}</li>`
  })
  const [solution, opponents] = [grade && solutionCard(file, grade), grade && opponentsCard(file, grade)]
  const record = [
    grade && evidenceCard(file, grade),
    puzzle && html`<div class="stack">${hypothesisCard(puzzle, grade)}${historyCard(puzzle)}</div>`,
  ]
  return html`<div class="head"><div>
      <div class="title"><h1>${id}</h1>${resultPill(result)}</div>
      <ul class="faults">${faults}</ul>
      <p class="facts">${joinedBy(' · ', factsOf(file, links))}</p>
    </div>${puzzle && grade && excludeControl(puzzle, links)}</div>
    ${verdictCard(file)}
    ${solution && opponents ? html`<div class="row wide-left top">${solution}${opponents}</div>` : [solution, opponents]}
    ${problem && card('Telemetry', '', nothing(problem))}
    ${profiles && graphCard(file, profiles)}
    ${grade && [effectsCard(file, grade), panelCard(file, grade)]}
    ${profiles && latencyCards(file, profiles)}
    <div class="row top">${record}</div>`
}
