import { z } from 'zod'

const share = (fallback: number) => z.number().min(0).max(1).default(fallback)
const atLeast = (min: number, fallback: number) => z.number().min(min).default(fallback)

/** Every threshold of the verifier and the grader. A re-grade may change any of them. */
export const rulesSchema = z.strictObject({
  significance: share(0.002).describe('The chance of a false alarm that a leaf or an SLO breach may have.'),
  suggestive: share(0.02).describe('A signature this unlikely, though not significant, is inconclusive.'),
  min_samples: atLeast(1, 3).describe('Spans that a target needs before a missing signature is a no-op.'),
  min_odds_ratio: atLeast(1, 3).describe('How much the odds of a slow or failed span must grow.'),
  slow_ms: atLeast(0, 20).describe('Time that makes a span slow, where the fault names no delay.'),
  slow_ratio: atLeast(1, 2).describe('The multiple of its usual time that such a span must also take.'),
  slow_share: share(0.12).describe('The share of spans that must turn slow.'),
  failed_share: share(0.005).describe('The share of spans that must turn to failures.'),
  stopped_share: share(0.25).describe('The share of spans that must stop making a call.'),
  log_share: share(0.5).describe('The share of spans in which a log line must go missing, or give way to an error.'),
  cpu_saturated: share(0.99).describe('The share of its CPU limit at which a container is throttled.'),
  gap_share: share(0.25).describe('The share of a window without any span that counts as missing telemetry.'),
  slo_ratio: atLeast(1, 2).describe("The multiple of an endpoint's usual time that breaks its SLO."),
  slo_ms: atLeast(0, 100).describe('The least added time that does.'),
  slo_slow_share: share(0.15).describe("The share of an endpoint's requests that must turn that slow."),
  slo_failed_share: share(0.03).describe("The share of an endpoint's requests that must turn to failures."),
  decoy_rank: atLeast(1, 3).describe('The lowest place in a ranking that makes a decoy.'),
  decoy_score: share(0.5).describe("The share of that ranking's best score that a decoy needs."),
})
export type Rules = z.infer<typeof rulesSchema>

export const defaultRules: Rules = rulesSchema.parse({})

const jsonSchema = z.string().transform((text, context): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    context.addIssue('must be JSON')
    return z.NEVER
  }
})

export const rulesSettings = z.object({
  STUMPER_RULES: jsonSchema
    .pipe(rulesSchema)
    .prefault('{}')
    .describe('Thresholds to change, as JSON: `{"slo_ratio": 3}`. docs/verifying.md lists them.'),
})
