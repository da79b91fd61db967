import {
  type Axes,
  chaosTypes,
  currentGrade,
  describeLeaf,
  type Leaf,
  type Prediction,
  type Puzzle,
  percent,
} from '@stumper/shared'
import { z } from 'zod'
import { expectedAxesOf } from '../picking/axes.ts'
import { cautionsOf, checkLeaves, type Refusal, siteOf } from '../rules/refusals.ts'
import { type Trap, traps } from '../rules/traps.ts'
import { knownEntranceOf, type TrapContext } from '../system/system-facts.ts'

export const explanationSchema = z.object({
  title: z.string(),
  sections: z.array(z.object({ heading: z.string(), lines: z.array(z.string()) })),
  /** Why a fault would be refused. Empty for one that passes, and for a puzzle that was posed. */
  refusals: z.array(z.object({ rule: z.string(), leaf: z.number().nullable(), reason: z.string() })),
})
export type Explanation = z.infer<typeof explanationSchema>

function sectionsOf(sections: Record<string, readonly (string | false | null | undefined)[]>): Explanation['sections'] {
  return Object.entries(sections)
    .map(([heading, lines]) => ({ heading, lines: lines.flatMap((line) => line || []) }))
    .filter(({ lines }) => lines.length > 0)
}

const listAxes = (axes: Axes): string =>
  Object.entries(axes)
    .map(([axis, value]) => `${axis.replace('_', ' ')} ${value.toFixed(2)}`)
    .join(', ')
const listChances = ({ landed, valid, hard }: Prediction): string =>
  `lands ${percent(landed)}, valid ${percent(valid)}, hard ${percent(hard)}`

export function explainPuzzle(puzzle: Puzzle): Explanation {
  const { proposal, ending } = puzzle
  const grade = currentGrade(puzzle)
  const rca = grade?.simulated_rca
  return {
    title: `${puzzle.puzzle} of campaign ${puzzle.campaign} on ${puzzle.system} (${proposal.origin})`,
    refusals: [],
    sections: sectionsOf({
      Faults: [
        ...proposal.leaves.map(describeLeaf),
        proposal.interaction && `${proposal.interaction.kind} through ${proposal.interaction.through}`,
      ],
      Hypothesis: [proposal.hypothesis],
      'Why it was chosen': [
        ...proposal.reasons,
        proposal.axes && `Axes: ${listAxes(proposal.axes)}.`,
        proposal.prediction && `Predicted: ${listChances(proposal.prediction)}.`,
      ],
      Traffic: [proposal.data_evidence],
      Code: proposal.code_evidence.map(({ file, lines, what }) => `${file}:${lines} ${what}`),
      Result: [
        grade
          ? `${grade.outcome}${grade.hard ? `, and hard for ${grade.hard_by}` : ''}${puzzle.excluded ? ' (excluded)' : ''}`
          : `None yet: it is ${puzzle.stage}.`,
        ending?.failure && `${ending.failure.cause}: ${ending.failure.detail}`,
        ...(grade?.leaves.map(({ app, verdict, evidence }) => `${app} ${verdict}: ${evidence}`) ?? []),
        grade?.slo.impact && `SLO ${grade.slo.impact}: ${grade.slo.evidence}`,
        rca &&
          `${rca.inference_chain_length} hops, ${rca.decoy_hypotheses.length} decoys, difficulty ${rca.estimated_difficulty}; suspects: ${grade.suspects.slice(0, 3).join(', ')}.`,
        grade?.prediction?.note,
      ],
    }),
  }
}

/** `more` holds refusals that the caller has found: those of a spec's fields. */
export function explainFault(
  leaves: readonly Leaf[],
  context: TrapContext,
  more: readonly Refusal[] = [],
): Explanation {
  const refusals = [...checkLeaves(leaves, context), ...more]
  const line = ({ rule, leaf, reason }: Refusal): string =>
    `${rule}${leaf !== null && leaves.length > 1 ? ` (leaf ${leaf + 1})` : ''}: ${reason}.`
  const entrance = knownEntranceOf(context)
  return {
    title: `${leaves.map(describeLeaf).join(' + ')} ${refusals.length > 0 ? 'would be refused' : 'passes the rules'}`,
    refusals,
    sections: sectionsOf({
      'Refused because': refusals.map(line),
      Cautions: cautionsOf(leaves, context).map(line),
      Score: leaves.map((leaf) => {
        const { family, rung } = chaosTypes[leaf.chaos_type]
        const axes = context.traffic && expectedAxesOf(leaf, siteOf(leaf, context).exposure, entrance)
        const worthless =
          axes && Object.values(axes).includes(0) ? ' With a zero on one axis, the planner would not pick it.' : ''
        return `${leaf.app}: family ${family}, rung ${rung}${axes ? `; ${listAxes(axes)}` : ''}.${worthless}`
      }),
      'Not checked': [
        !context.catalog && 'Without the catalog: whether the point exists and aegis would hit it.',
        !context.traffic &&
          'Without traffic: whether its table, route, method or pair is in use, and whether leaves interact.',
      ],
    }),
  }
}

export function explanationText({ title, sections }: Explanation): string {
  const blocks = sections.map(({ heading, lines }) => ['', heading, ...lines.map((line) => `  ${line}`)])
  return [title, ...blocks.flat()].map((line) => `${line.replace(/\p{Cc}+/gu, ' ')}\n`).join('')
}

export function explainTraps(): Explanation {
  const lines = (wanted: (trap: Trap) => boolean): string[] =>
    traps.filter(wanted).map(({ name, reason }) => `${name}: ${reason}.`)
  return {
    title: 'The rules that every puzzle passes',
    refusals: [],
    sections: sectionsOf({
      'On every backend': lines((trap) => !trap.aegisOnly && !trap.inRound && !trap.caution),
      'On aegis': lines((trap) => trap.aegisOnly === true),
      'In a campaign': lines((trap) => trap.inRound === true),
      'Cautions, which refuse nothing': lines((trap) => trap.caution === true),
    }),
  }
}
