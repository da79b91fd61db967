import { Counter, Histogram, type Registry } from 'prom-client'

export function verifierMetrics(registry: Registry) {
  const registers = [registry]
  return {
    verdicts: new Counter({
      name: 'stumper_verdicts_total',
      help: 'Leaves verified.',
      labelNames: ['system', 'family', 'verdict'],
      registers,
    }),
    waits: new Counter({
      name: 'stumper_verify_waits_total',
      help: 'Times that a puzzle was put off, because its telemetry was late or out of reach.',
      labelNames: ['system', 'reason'],
      registers,
    }),
    unread: new Counter({
      name: 'stumper_verify_unread_total',
      help: 'Puzzles whose telemetry could not be read in the end.',
      labelNames: ['system'],
      registers,
    }),
    profileSeconds: new Histogram({
      name: 'stumper_profile_seconds',
      help: "Time taken to build a puzzle's profiles.",
      labelNames: ['source'],
      buckets: [0.1, 0.3, 1, 3, 10, 30, 100],
      registers,
    }),
  }
}
export type VerifierMetrics = ReturnType<typeof verifierMetrics>
