import { z } from 'zod'

/**
 * The services' own waits, in seconds: at scale 1, and the least that a smaller scale leaves.
 * A poll may shrink to almost nothing. A deadline keeps what a busy machine needs, however fast the platform is.
 */
export const waits = {
  poll: [5, 0.05, 'Between two looks at a running injection'],
  kubePoll: [1, 0.2, "Between two looks at a direct backend's resources"],
  telemetryPoll: [10, 0.05, 'Between two looks for telemetry that is late or out of reach'],
  algorithmPoll: [15, 0.05, "Between two looks at aegis's algorithms"],
  folderPoll: [2, 0.3, 'Between two checks of the state directory for edits'],
  gradeSweep: [30, 1, 'Between two searches for puzzles past the grade deadline'],
  orphanSweep: [300, 300, 'Between two searches for chaos resources that nobody follows'],
  aegisRetry: [0.5, 0.1, 'Before the first of four further tries of a read from aegis; it doubles'],
  submitRetry: [7, 0.2, 'After a submit was put off; it doubles up to 8 times that'],
  planRetry: [30, 1, 'The longest wait after a failed attempt to plan'],
  trial: [600, 2, 'Between trial puzzles during a pause for platform damage'],
  settle: [60, 1, "A namespace's rest after a direct fault"],
  catalogAge: [3600, 3600, 'How long a reading of the catalog, the source and the CPU limits is used'],
  ack: [30, 10, "Until a dead replica's message goes to another"],
  lease: [15, 5, "Until a silent applier's puzzles are taken over"],
  watchQuiet: [15, 15, 'Until a silent Kubernetes watch is made anew'],
  stall: [5400, 5400, 'Until a running campaign with no outcome has stalled'],
  aegisTimeout: [60, 10, 'One call to aegis, or a stall in a download'],
  kubeTimeout: [30, 30, 'One request to Kubernetes'],
  queryTimeout: [120, 120, 'One ClickHouse query'],
  engineTimeout: [300, 300, "The advising engine's answer"],
  webhookTimeout: [10, 10, 'One POST to the webhook'],
  submitDeadline: [900, 120, 'How long a platform may put submits off'],
  // A request that timed out may still arrive, so this always outlasts the time-out by far.
  adoptDeadline: [180, 25, 'The search for a submission whose reply was lost'],
  injectDeadline: [120, 30, 'For a chaos resource to go in'],
  removeDeadline: [120, 30, 'For a chaos resource to go, before its namespace is put in quarantine'],
  faultDeadline: [780, 35, 'For a fault to end, before its trace counts as stuck'],
  traceDeadline: [5400, 120, 'For a whole trace, restart and build included'],
  verifyDeadline: [1200, 120, 'How long telemetry may stay out of reach before a puzzle is inconclusive'],
  gradeDeadline: [1800, 180, 'How long a finished puzzle may go without a grade before it is inconclusive'],
  algorithmDeadline: [3600, 60, "For an algorithm's answer, or for evidence that is out of reach"],
} as const satisfies Record<string, readonly [usual: number, least: number, meaning: string]>
export type WaitName = keyof typeof waits

export const timeSettings = z.object({
  STUMPER_TIME_SCALE: z.coerce
    .number()
    .positive()
    .max(100)
    .default(1)
    .describe("Multiplies the services' own [waits](#waits). Raise it for a slow platform."),
})
export type TimeSettings = z.infer<typeof timeSettings>

export function waitMs({ STUMPER_TIME_SCALE }: TimeSettings, name: WaitName): number {
  const [usual, least] = waits[name]
  return Math.round(1000 * Math.max(least, usual * STUMPER_TIME_SCALE))
}
