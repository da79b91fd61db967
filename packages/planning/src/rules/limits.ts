import {
  baseLimits,
  type CampaignConfig,
  capWindow,
  type Family,
  families,
  type PerFamily,
  perFamily,
  reachOf,
  sharedLimits,
} from '@stumper/shared'

export interface Feasibility {
  /** The most leaves of each family in any window. */
  limits: PerFamily
  /** The available families can fill a whole window, so planning never stalls. */
  feasible: boolean
  note: string
}

export function listPerFamily(values: PerFamily): string {
  return families.map((family) => `${family} ${values[family]}`).join(', ')
}

/** Room that a lowered cap takes away goes to the families whose caps were left alone. */
function toppedUp(limits: PerFamily, available: readonly Family[], cap: CampaignConfig['cap']): PerFamily {
  const shortfall = capWindow - reachOf(limits, available)
  const heirs: Family[] = available.filter((family) => family !== 'pod' && cap[family] === undefined)
  if (shortfall <= 0) return limits
  const gain = (family: Family): number => Math.ceil((shortfall * limits[family]) / reachOf(limits, heirs))
  return perFamily((family) => limits[family] + (heirs.includes(family) ? gain(family) : 0))
}

export function capFeasibility(
  available: readonly Family[],
  { caps, cap }: Pick<CampaignConfig, 'caps' | 'cap'>,
): Feasibility {
  const base = baseLimits(cap)
  const limits = caps === 'strict' ? base : toppedUp(sharedLimits(base, available), available, cap)
  const reach = reachOf(limits, available)
  const missing = families.filter((family) => !available.includes(family))
  const notes = [`Limits in any ${capWindow} leaves: ${listPerFamily(limits)}.`]
  if (missing.length > 0)
    notes.push(
      `No ${missing.join(' or ')} fault passes the rules${caps === 'share' ? ', so that room is shared among the other families' : ''}.`,
    )
  if (reach < capWindow) {
    const sharingHelps = caps === 'strict' && capFeasibility(available, { caps: 'share', cap }).feasible
    notes.push(
      `The caps cannot be met: the available families fill only ${reach} of ${capWindow} leaves. Start a campaign with a higher --cap${sharingHelps ? ', or with --caps share' : ''}.`,
    )
  }
  return { limits, feasible: reach >= capWindow, note: notes.join(' ') }
}
