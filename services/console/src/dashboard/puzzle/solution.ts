import { describeLeaf, type Fairness, type Grade } from '@stumper/shared'
import { type Content, html } from '../markup.ts'
import { card, prose, table } from '../parts.ts'
import type { CaseFile } from './case-file.ts'

const fairnessMeanings: Record<Fairness, string> = {
  fair: 'It is fair: what an opponent is shown singles out each cause.',
  ambiguous: 'It is ambiguous: a fault in another service would explain the evidence as well.',
  hidden: 'It is not fair: nothing that an opponent is shown points at a cause.',
}

export function fairnessOf({ fairness, also_accepted }: Grade): string {
  const accepted = also_accepted.length > 0 ? ` So ${also_accepted.join(' or ')} counts as right too.` : ''
  return fairness ? `${fairnessMeanings[fairness]}${accepted}` : ''
}

export function solutionCard({ leaves }: CaseFile, grade: Grade): Content {
  if (grade.solution.length === 0) return false
  const distractors = leaves.filter((_, index) => grade.roles[index] === 'distractor').map(describeLeaf)
  const harmless = distractors.length > 0 ? ` Harmless, and wrong to name: ${distractors.join(', ')}.` : ''
  const rows = grade.solution.map(({ about, service, says, tool, args }) => [
    html`<b class="${about}">${service}</b> <span class="soft">${about}</span>`,
    prose(says),
    html`<code>${tool}(${Object.values(args).join(', ')})</code>`,
  ])
  return card('Solution', `${fairnessOf(grade)}${harmless}`, table(['Where', 'What shows', 'Evidence tool'], rows))
}
