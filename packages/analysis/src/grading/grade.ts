import {
  type Answer,
  type CalibrationBasis,
  chaosTypes,
  culpritsOf,
  type Grade,
  type Leaf,
  type Prediction,
  type Profiles,
  serviceKey,
  type Verification,
} from '@stumper/shared'
import { type Diagnosis, diagnose, namesOf } from '../diagnosis/diagnose.ts'
import type { SystemHint } from '../entrance.ts'
import { defaultRules, type Rules } from '../rules.ts'
import { verify } from '../verify.ts'
import { corrected, familyOfGrade, type PuzzleFamily } from './calibration.ts'
import { causesAmong } from './causes.ts'
import { areEntangled, axesOf, decoysOf, difficultyOf, pathToFault } from './difficulty.ts'
import { judged } from './judge.ts'
import { type EndingFacts, outcomeOf, predictionResult, retroGrade } from './outcome.ts'
import { answerKeyOf, solves } from './scoring.ts'
import { loudVictimsOf, shapeOfPuzzle } from './shape.ts'
import { solutionOf } from './solution.ts'

export interface GradeInput extends SystemHint {
  leaves: readonly Leaf[]
  /** Null when the puzzle ended with no windows. */
  verification: Verification | null
  profiles: Profiles | null
  ending?: EndingFacts | null | undefined
  prediction?: Prediction | undefined
  answers?: readonly Answer[]
  /** The opponents whose answer decides `hard`, the preferred first. */
  judges?: readonly string[]
  /** How real opponents have done on a family so far. */
  basisOf?: (family: PuzzleFamily) => CalibrationBasis | undefined
}

/** Rungs 1 and 2, a whole pod or container, are control experiments. */
const highestControlRung = 2

function asPuzzle(
  input: GradeInput,
  { leaves, slo }: Verification,
  profiles: Profiles,
  diagnosis: Diagnosis,
): Partial<Grade> {
  const landed = input.leaves.filter((_, index) => leaves[index]?.verdict === 'landed')
  if (landed.length === 0) return {}
  const { comparison, rules } = diagnosis.symptoms
  const analysis = causesAmong(input.leaves, leaves, diagnosis)
  const { causes, roles, fairness } = analysis
  const key = {
    culprits: causes.map(({ leaf, rivals }) => [...culpritsOf(leaf), ...rivals]),
    passed_over: analysis.passedOver,
  }
  const broke = slo.impact === 'violated'
  const beatsPanel = broke && !Object.values(namesOf(diagnosis).panel).some((ranking) => solves(ranking, key))
  const path = causes
    .map(({ leaf }) => pathToFault(leaf, comparison, slo, input))
    .reduce((longest, other) => (other.length > longest.length ? other : longest))
  // Each service after the entrance is a hop, and so is the last step, to the fault within or beside it.
  const hops = path.length
  const decoys = decoysOf(diagnosis.panel, new Set([...key.culprits.flat(), ...key.passed_over].map(serviceKey)), rules)
  return {
    ...key,
    roles,
    fairness,
    also_accepted: [...new Set(causes.flatMap(({ rivals }) => rivals))],
    solution: solutionOf(profiles, slo, diagnosis, analysis, decoys),
    victims: [...new Set(causes.flatMap(loudVictimsOf).map(({ op }) => op.service))],
    shape: broke ? shapeOfPuzzle(analysis, diagnosis) : null,
    path,
    decoys,
    simulated_rca: {
      inference_chain_length: hops,
      decoy_hypotheses: decoys.map(({ service, evidence }) => `${service}: ${evidence}`),
      estimated_difficulty: difficultyOf(hops, decoys.length, beatsPanel),
    },
    axes: axesOf(landed, hops, slo, comparison, input),
    entangled: input.leaves.length > 1 ? areEntangled(landed, comparison) : null,
    panel_hard: beatsPanel && fairness === 'fair',
  }
}

/** Joins the landing, the SLO, the detector and the blind panel. */
function byPanel(input: GradeInput, rules: Rules): Grade {
  const { profiles } = input
  const ending = input.ending ?? {}
  const { leaves, slo } = input.verification ?? verify({ ...input, profiles: null }, rules)
  const verification = { leaves, slo }
  const outcome = outcomeOf(verification, ending)
  const diagnosis = profiles && diagnose(profiles, input, slo, rules)
  const puzzle = profiles && diagnosis ? asPuzzle(input, verification, profiles, diagnosis) : {}
  const hard = outcome === 'valid' && puzzle.panel_hard === true
  return {
    ...verification,
    meaning: 2,
    outcome,
    retro_grade: retroGrade(verification, ending),
    ...(diagnosis ? namesOf(diagnosis) : { suspects: [], panel: {} }),
    culprits: [],
    roles: input.leaves.map(() => null),
    passed_over: [],
    fairness: null,
    also_accepted: [],
    solution: [],
    victims: [],
    shape: null,
    simulated_rca: null,
    path: [],
    decoys: [],
    axes: null,
    entangled: input.leaves.length > 1 ? false : null,
    ...puzzle,
    control: input.leaves.every((leaf) => chaosTypes[leaf.chaos_type].rung <= highestControlRung),
    panel_hard: hard,
    hard,
    hard_by: outcome === 'valid' ? 'panel' : null,
    scores: [],
    offline_rca: null,
    calibrated: null,
    prediction: null,
  }
}

function calibratedOf(unjudged: Grade, { basisOf }: GradeInput): Grade['calibrated'] {
  const family = familyOfGrade(unjudged)
  if (unjudged.outcome !== 'valid' || !family || !unjudged.simulated_rca) return null
  const basis = basisOf?.(family)
  return basis ? { ...corrected(unjudged.simulated_rca.estimated_difficulty, basis), basis } : null
}

/** The last step of `grade`, which scores the answers. It needs no profiles, and no threshold plays a part in it. */
export function withAnswers(unjudged: Grade, input: Omit<GradeInput, 'profiles'>): Grade {
  const { leaves, answers = [], judges = [], prediction } = input
  const scored = judged(unjudged, answerKeyOf(unjudged, leaves), answers, judges)
  return { ...scored, prediction: predictionResult(prediction, scored) }
}

/** The grade of a puzzle or a datapack. It depends on nothing but its arguments. */
export function grade(input: GradeInput, rules: Rules = defaultRules): Grade {
  const unjudged = byPanel(input, rules)
  return withAnswers({ ...unjudged, calibrated: calibratedOf(unjudged, input) }, input)
}
