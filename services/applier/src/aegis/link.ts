import type { Aegis } from '@stumper/aegis'
import type { Logger } from '@stumper/runtime'
import type { WatchResources } from '../ports.ts'
import type { ApplierSettings } from '../settings.ts'
import type { GapKey } from './gaps.ts'

/** What each part of the aegis backend works with. */
export interface AegisLink {
  aegis: Aegis
  settings: ApplierSettings
  logger: Logger
  /** Absent without Kubernetes. */
  watchResources?: WatchResources
  noteGap(system: string, key: GapKey): void
  /** Whether a label belongs to a campaign in our log. Another stumper may share this aegis. */
  isOurLabel(label: string): boolean
  /** When the oldest of those campaigns began. */
  firstCampaignMs(): number
}
