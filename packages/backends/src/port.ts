import type { FaultIdentity, FaultSupport } from '@stumper/cluster'
import type { CatalogEntry, Inherited } from '@stumper/planning'
import type { Environment, EventLog, Logger, Systems } from '@stumper/runtime'
import type { Ending, Failure, Gap, Leaf, Point, Profile, Puzzle, Submission } from '@stumper/shared'
import type { Scope, Telemetry } from '@stumper/telemetry'
import type { z } from 'zod'
import type { Checkup } from './checkup.ts'

/** One row of the table of backends. Only `platform` and `injector` load a client or contact anything. */
export interface Backend {
  traits: Traits
  /** Its own settings. The planner and the applier check them when they start, and docs/settings.md lists them. */
  settings: z.ZodObject
  /** The parameters that the fault takes here, or why it cannot be injected and what comes nearest. */
  support(fault: FaultIdentity): FaultSupport
  /** The objects that injecting these leaves would create, for a dry run. */
  preview?(request: { system: string; leaves: readonly Leaf[]; env: Environment }): object[]
  /** Whether these settings let the console and `explain` ask the platform. Otherwise they go by the log alone. */
  canAsk?(env: Environment): boolean
  platform(context: PlatformContext): Promise<Platform>
  /** Throws BadInput when the settings rule out every injection. */
  injector(context: InjectorContext): Promise<Injector>
}

/** How backends differ, for code that must not ask for a name. Each is false unless given. */
export interface Traits {
  /** Leaves are submitted as aegis's guided specs, so the traps of those specs apply. */
  guidedSpecs?: boolean
  /** Every leaf must be a row of the platform's own catalog, which does not depend on the traffic. */
  ownCatalog?: boolean
  /** The platform builds each puzzle's datapack, so a campaign can do without ClickHouse. */
  ownDatapacks?: boolean
  /** A fault would outlive the applier, so a command removes it on its way out. */
  needsWithdrawal?: boolean
  /** A command starts the platform beside NATS, so `doctor` and a dry run must start it too. */
  startedByCommand?: boolean
  /** `doctor --canary` can try our assumptions about the platform with a real injection. */
  hasCanary?: boolean
}

export interface PlatformContext {
  system: string
  env: Environment
  signal?: AbortSignal
  warn(message: string): void
  /** Records a workaround that has just taken place. */
  noteGap?(gap: Gap): Promise<void>
}

export interface CatalogRequest {
  /** Normal traffic, oldest first. Empty when none has been seen. */
  profiles: readonly Profile[]
  /** Only these apps matter to the caller, so `reachable` may be left false for the others. */
  wanted?(app: string): boolean
}

/** What the platform knows from before a campaign. Both lists are oldest first. */
export interface Recent {
  /** Injections by anyone, which count towards the caps. */
  injections: Inherited[]
  /** Where and when the telemetry holds traffic without a fault. */
  normalWindows: Scope[]
}

/** One system on a backend, as the planner and the commands read it. Only a canary injects anything. */
export interface Platform {
  /** Throws at once for what would otherwise fail every puzzle. */
  preflight(): Promise<void>
  /** Every namespace that the system's puzzles may use. */
  pool(): Promise<string[]>
  /** The points that can be injected. One is `reachable` when a leaf that names it hits that very point. */
  catalog(request: CatalogRequest): Promise<CatalogEntry[]>
  /** Runs `doctor`'s checks of the platform. What goes wrong becomes a finding. */
  examine(checkup: Checkup): Promise<Examination>
  /** The planner asks once for each campaign, before its first round, so this may wait for a window to pass. */
  recent?(): Promise<Recent>
  /** Cores by app, as the first of these namespaces that has workloads shows them. */
  cpuLimits?(namespaces: readonly string[]): Promise<ReadonlyMap<string, number>>
  /** For a platform that may hit another point than the one named. Undefined when it would hit a retired one. */
  pointThatRuns?(leaf: Leaf): Promise<Point | undefined>
  /** Throws BadInput when the platform does not know the system. */
  requireSystem?(): Promise<void>
  /** Throws BadInput when the settings or the system do not allow one puzzle of these leaves. */
  requireAllowed?(leaves: readonly Leaf[]): void | Promise<void>
  close?(): Promise<void>
}

/** What `doctor` goes on with, once it has looked at the telemetry. */
export interface Examination {
  /** Undefined when the catalog cannot be read, which a finding has then explained. */
  catalog(profiles: readonly Profile[]): Promise<CatalogEntry[] | undefined>
  /** The normal window of the platform's newest injection. */
  newest?: Scope & { at_ms: number }
  canary?(request: CanaryRequest): Promise<void>
}

export interface CanaryRequest {
  telemetry?: Telemetry
  profile?: Profile
  /** How long spans take to arrive, and how long to wait for them at most. */
  lagMs: number
  telemetryMs: number
  say(progress: string): void
}

export interface InjectorContext {
  env: Environment
  logger: Logger
  systems: Systems
  log: EventLog
}

/** A puzzle whose intent is on record, with the label that marks whatever is sent for it. */
export interface Attempt {
  puzzle: Puzzle
  label: string
  /** Null lets the platform choose. */
  namespace: string | null
  /** When the intent was recorded, by the platform's clock. */
  sinceMs: number
}

export type SubmitResult =
  | { result: 'accepted'; submission: Submission }
  /** The platform answered, holds nothing under the label, and may accept it later. */
  | { result: 'deferred'; failure: Failure; retryAfterMs?: number }
  /** The platform answered, holds nothing under the label, and would answer the same again. */
  | { result: 'refused'; failure: Failure }
  /** No answer from the platform itself: it may or may not have the submission. */
  | { result: 'unknown'; detail: string }

export interface Progress {
  /** Both may be called more than once, and `faultEnded` without `faultStarted`. */
  faultStarted(namespace: string): void
  faultEnded(): void
  gapNoticed(gap: Gap): void
}

/** What is known of the end of an injection that we removed. */
export interface Removal extends Partial<Ending> {
  /** The fault had already ended by itself, so its windows are whole. */
  ranItsCourse?: boolean
}

/** Injects faults. Any replica may call any method for any puzzle, also after a crash. */
export interface Injector {
  /** The platform picks each puzzle's namespace, so the applier claims none. */
  choosesNamespace?: boolean
  /** The platform's time, as of its last reply. */
  nowMs?(): number
  /** The namespaces that the system's puzzles may use, without those that someone else has or that are in quarantine. */
  usableNamespaces(system: string, signal: AbortSignal): Promise<string[]>
  /** Sends at most once. */
  submit(attempt: Attempt, signal: AbortSignal): Promise<SubmitResult>
  /** One search for what an earlier `submit` left behind. Throws when the platform cannot be asked. */
  find(attempt: Attempt, signal: AbortSignal): Promise<Submission | undefined>
  /** Resolves when the injection has ended, or failed by a deadline, with no fault left. Rejects once `signal` aborts. */
  follow(attempt: Attempt, submission: Submission, progress: Progress, signal: AbortSignal): Promise<Ending>
  /** Takes any live fault away now, and resolves once none can follow. Safe to repeat. */
  remove(attempt: Attempt, submission: Submission, signal: AbortSignal): Promise<Removal>
  /** Removes faults of ours whose label is not among those in use. Called at the start and now and then. */
  sweep?(labelsInUse: () => Promise<ReadonlySet<string>>, signal: AbortSignal): Promise<void>
  /** Where a probe reaches a host such as `cart.shop0`, on a platform whose names no DNS server knows. */
  originOf?(hostname: string, signal: AbortSignal): Promise<string | undefined>
  /** True while the puzzle is in its normal window. A withdrawal then leaves it for the next run. */
  isBeforeFault?(submission: Submission): Promise<boolean>
  close?(): Promise<void>
}
