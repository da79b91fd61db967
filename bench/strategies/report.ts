import { type AuditedPuzzle, type AuditRow, audit, mostSolvedShare, type Solved } from '@stumper/analysis'
import { groupBy } from '@stumper/shared'
import { sum } from 'simple-statistics'
import { reportTarget } from '../targets.ts'
import { type Arm, arms, type Played } from './arm.ts'
import { type Estimate, overSeeds, totalOf, written } from './intervals.ts'

export type Seed = ReadonlyMap<Arm, Played[]>

const percent = ({ solved, of }: Solved): number => (100 * solved) / (of || 1)

/** A campaign's valid puzzles, as an export would hold them. */
function audited(played: readonly Played[]): AuditedPuzzle[] {
  return played
    .filter(({ outcome }) => outcome === 'valid')
    .map(({ hard, grade }) => ({
      key: grade,
      hard,
      fair: grade.fairness === 'fair',
      alerts: grade.slo.breaches.map(({ endpoint }) => endpoint),
      ranking: grade,
    }))
}

function reportAudit(system: string, campaigns: readonly Played[][]): void {
  const rows = campaigns.flatMap((played) => audit(audited(played)))
  const pooled = (some: readonly AuditRow[], field: 'hard' | 'left_out'): number =>
    percent({
      solved: sum(some.map((row) => row[field]?.solved ?? 0)),
      of: sum(some.map((row) => row[field]?.of ?? 0)),
    })
  const ofKind = (kind: AuditRow['kind']): AuditRow[] => rows.filter((row) => row.kind === kind)
  const leftOut = [...groupBy(ofKind('shortcut'), ({ method }) => method)]
    .map(([method, own]) => ({ method, share: pooled(own, 'left_out') }))
    .sort((a, b) => b.share - a.share)
  const listed = leftOut.filter(({ share }) => share > 0).map(({ method, share }) => `${method} ${share.toFixed(0)}%`)
  console.log(`If left out of the panel: ${listed.join(', ') || 'none solves any'}.`)
  reportTarget(`${system}: solved by a shortcut that is left out, %`, leftOut[0]?.share ?? 0, '<=', 40)
  const guessed = Math.max(...ofKind('guess').map(({ hard }) => percent(hard)))
  reportTarget(`${system}: solved by a guess in its best seed, %`, guessed, '<=', 100 * mostSolvedShare)
  reportTarget(`${system}: solved by suspects, %`, pooled(ofKind('careful'), 'hard'), '>=', 80)
  const hard = campaigns.flat().filter((puzzle) => puzzle.hard)
  const shapes = [...groupBy(hard, ({ grade }) => grade.shape)]
  console.log(`Shapes: ${shapes.map(([shape, own]) => `${shape} ${own.length}`).join(', ')}.`)
  const commonest = Math.max(0, ...shapes.map(([, own]) => own.length))
  reportTarget(`${system}: the commonest shape, %`, percent({ solved: commonest, of: hard.length }), '<=', 40)
}

/** Prints the arms that were played, and the targets that they allow. */
export function report(system: string, seeds: readonly Seed[], leastHard: number): void {
  const played = [...(seeds[0]?.keys() ?? [])]
  const count = (arm: Arm, wanted: (puzzle: Played) => boolean) =>
    totalOf((seed: Seed) => seed.get(arm)?.filter(wanted).length ?? 0)
  const share = (arm: Arm, wanted: (puzzle: Played) => boolean): Estimate =>
    overSeeds(seeds, (sample) => (100 * count(arm, wanted)(sample)) / count(arm, () => true)(sample))
  const valid = (arm: Arm): Estimate => share(arm, ({ outcome }) => outcome === 'valid')
  const hard = (arm: Arm): Estimate => share(arm, (puzzle) => puzzle.hard)
  console.log(`\n${system} (simulated): ${seeds.length} seeds, with 95% intervals\n`)
  console.log('| Strategy | Valid | Hard | Hard puzzles |\n|---|---|---|---|')
  for (const arm of played) {
    const puzzles = `${count(arm, (puzzle) => puzzle.hard)(seeds)} of ${count(arm, () => true)(seeds)}`
    console.log(`| ${arms[arm].label} | ${written(valid(arm), 0, '%')} | ${written(hard(arm), 1, '%')} | ${puzzles} |`)
  }
  if (!played.includes('learned')) return
  reportTarget(`${system}: hard puzzles, %`, hard('learned').value, '>=', leastHard)
  reportTarget(`${system}: valid puzzles, %`, valid('learned').value, '>=', 60)
  if (played.includes('random'))
    reportTarget(`${system}: hard puzzles over random`, hard('learned').value / hard('random').value, '>=', 4)
  reportAudit(
    system,
    seeds.map((seed) => seed.get('learned') ?? []),
  )
}
