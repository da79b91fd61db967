import { campaignConfigSchema, idSchema, maxKOuter, outcomeSchema, pauseSchema, stages } from '@stumper/shared'
import { z } from 'zod'

const campaignSchema = z.object({
  id: z.string(),
  status: z.enum(['running', 'paused', 'stopped', 'finished']),
  config: campaignConfigSchema.omit({ probes: true }),
  pause: pauseSchema.extend({ at: z.string() }).nullable(),
  started_at: z.string(),
  rounds_planned: z.number(),
  funnel: z.object({
    graded: z.number(),
    injected: z.number(),
    landed: z.number(),
    valid: z.number(),
    hard: z.number(),
  }),
  outcomes: z.partialRecord(outcomeSchema, z.number()),
  in_flight: z.array(z.object({ puzzle: z.string(), stage: z.enum(['planned', ...stages]), since: z.string() })),
})
export type CampaignStatus = z.infer<typeof campaignSchema>

export const statusSchema = z.object({
  system: z.string(),
  campaign: campaignSchema.nullable().describe('The one that was asked for, else the unfinished one, else the latest.'),
  campaigns: z.array(campaignSchema.pick({ id: true, status: true })).describe('The latest ones, oldest first.'),
  last_outcome_at: z.string().nullable(),
  interrupted: z
    .object({ continue_with: z.string() })
    .nullable()
    .default(null)
    .describe('The campaign is unfinished and no applier runs, so nothing moves until this command.'),
})
export type SystemStatus = z.infer<typeof statusSchema>

export const whichCampaignSchema = z.strictObject({
  campaign: idSchema.optional().describe('By default, the unfinished campaign that the planner drives.'),
})

/** Probes are left out: they name commands and addresses, which never come from a request. */
export const startSchema = z.strictObject(
  campaignConfigSchema.omit({ probes: true, authored: true, simulated: true, criteria: true }).shape,
)

export const reasonSchema = whichCampaignSchema.extend({ reason: z.string().max(1000).optional() })

export const changeSchema = whichCampaignSchema.extend({
  k_outer: z.number().int().min(1).max(maxKOuter).optional(),
  rounds: z.number().int().min(1).nullable().optional().describe('The total. Null runs until stopped.'),
  sleep_s: z.number().min(0).optional(),
})
