import type { EventLog, Systems } from '@stumper/runtime'
import type { Random } from '@stumper/shared'
import type { NatsNodes } from '../rig/nats-nodes.ts'
import type { Replica } from '../rig/replica.ts'
import type { UnrulyProxy } from '../rig/unruly-proxy.ts'

export interface Victims {
  replicas: Replica[]
  nats: NatsNodes
  log: EventLog
  aegis: UnrulyProxy
  clickHouse: UnrulyProxy
  /** Runs once, between aegis's commit of the next submit and its reply. */
  atNextCommit(act: () => Promise<unknown>): void
  random: Random
  systems: Systems
  /** A scratch folder, and the services' settings. */
  folder: string
  env: Record<string, string>
  /** Changes what the services' clocks and disks seem to say. */
  setWorld(changes: { offsetMs?: number; isFull?: boolean }): Promise<void>
  /** How many the platform has had. */
  submissions(): number
  broken(promise: string): void
}
