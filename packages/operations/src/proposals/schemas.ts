import { guidedSpecSchema } from '@stumper/shared'
import { z } from 'zod'
import { waitSchema } from '../results/schemas.ts'

export const proposeSchema = waitSchema.extend({
  faults: z
    .array(guidedSpecSchema)
    .min(1)
    .max(10)
    .describe('Each like {"chaos_type": "NetworkDelay", "app": "cart", "target_service": "pricing", "latency": 300}.'),
  hypothesis: z.string().min(1).max(2000).describe('What the faults should do, and why that is hard to find.'),
})

export const requestStatusSchema = z.object({
  id: z.string(),
  status: z.enum(['waiting', 'accepted', 'refused']),
  puzzle: z.string().nullable(),
  reasons: z.array(z.string()),
})
export type RequestStatus = z.infer<typeof requestStatusSchema>

export const explainSchema = z.strictObject({
  puzzle: z.string().max(64).optional().describe("A puzzle's id, such as r3p1."),
  faults: z.array(z.record(z.string(), z.unknown())).min(1).max(10).optional().describe('Flat aegis specs.'),
})
