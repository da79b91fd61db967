import type { Campaign } from '@stumper/shared'
import type { History } from './history.ts'

export type SearchMode = 'steady' | 'finer' | 'hold'

const validPuzzlesJudged = 12

/** Finer after a run of easy puzzles, and holding while half of them are hard or of high difficulty. */
export function searchModeOf({ puzzles }: Pick<History, 'puzzles'>): SearchMode {
  const valid = puzzles
    .flatMap(({ result, excluded, origin }) =>
      result?.outcome === 'valid' && !excluded && origin !== 'imported' ? [result] : [],
    )
    .slice(-validPuzzlesJudged)
  if (valid.length < validPuzzlesJudged) return 'steady'
  const solvedByOpponent = (result: (typeof valid)[number]): boolean => result.judge === 'opponent' && !result.hard
  const good = valid.filter((result) => result.hard || (result.difficulty === 'high' && !solvedByOpponent(result)))
  const easy = valid.filter((result) => !result.hard && (result.difficulty === 'low' || solvedByOpponent(result)))
  return 2 * good.length >= valid.length ? 'hold' : 4 * easy.length >= 3 * valid.length ? 'finer' : 'steady'
}

/** aegis restarts at most five TrainTicket namespaces at once. */
const mostOnColdPool = 5
const endingsJudged = 8
const overloadCauses = ['build-failed', 'restart-failed', 'pool-exhausted']

/** Starts at half of K_outer on a cold pool, doubles while puzzles complete, and halves when most builds fail. */
export function inFlightLimit(campaign: Campaign, { puzzles }: History, cold: boolean): number | undefined {
  const { k_outer } = campaign.config
  const endings = puzzles
    .flatMap(({ ended, campaign: id }) => (ended && id === campaign.id ? [ended] : []))
    .sort((a, b) => a.seq - b.seq)
    .slice(-endingsJudged)
  const news = endings.filter(({ at_ms }) => at_ms >= Date.parse(campaign.last_planned_at ?? ''))
  const overloaded = (ending: (typeof endings)[number]): boolean => overloadCauses.includes(ending.cause ?? '')
  let limit = Math.min(k_outer, campaign.in_flight_limit ?? k_outer)
  if (campaign.rounds_planned === 0 && cold) limit = Math.min(mostOnColdPool, Math.ceil(k_outer / 2))
  else if (2 * endings.filter(overloaded).length >= endingsJudged && news.some(overloaded)) limit = Math.ceil(limit / 2)
  else if (news.some(({ cause }) => cause === null)) limit *= 2
  return limit < k_outer ? limit : undefined
}
