import type { Aegis } from '@stumper/aegis'
import type { Logger } from '@stumper/runtime'
import type { GapKey } from './gaps.ts'
import type { WatchResources } from './resources.ts'
import type { AegisBackendSettings } from './settings.ts'

/** What each part of the aegis injector works with. */
export interface AegisContext {
  aegis: Aegis
  settings: AegisBackendSettings
  logger: Logger
  /** Absent without Kubernetes. */
  watchResources?: WatchResources
  noteGap(system: string, key: GapKey): void
  /** Whether a label belongs to a campaign in our log. Another stumper may share this aegis. */
  isOurLabel(label: string): boolean
  /** When the oldest of those campaigns began. */
  firstCampaignMs(): number
}
