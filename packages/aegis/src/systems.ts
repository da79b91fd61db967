import { BadInput } from '@stumper/shared'
import { z } from 'zod'
import type { Aegis } from './client.ts'

const systemSchema = z.object({
  id: z.number(),
  name: z.string(),
  ns_pattern: z.string(),
  app_label_key: z.string().default('app'),
  /** The namespaces that exist now. aegis does not tell their ceiling. */
  count: z.number().default(0),
})
export type AegisSystem = z.infer<typeof systemSchema>

const chaosSystemSchema = z.object({
  name: z.string(),
  /** The key that chaos resources select pods by. */
  app_label_key: z.string().default('app'),
  enabled: z.boolean().default(true),
  max_concurrent_injections: z.number().default(5),
})
export type ChaosSystem = z.infer<typeof chaosSystemSchema>

export const containerTypes = ['algorithm', 'benchmark', 'pedestal'] as const

export async function requireSystem(aegis: Aegis, name: string, signal?: AbortSignal): Promise<AegisSystem> {
  const systems = await aegis.list('/api/v2/systems', {}, systemSchema, signal)
  const found = systems.find((system) => system.name === name)
  if (found) return found
  const known = systems.map((system) => system.name).sort()
  throw new BadInput(`aegis has no system ${JSON.stringify(name)}. It knows: ${known.join(', ') || 'none'}.`)
}

export function chaosSystem(aegis: Aegis, name: string, signal?: AbortSignal): Promise<ChaosSystem> {
  return aegis.get(`/v1beta/systems/${encodeURIComponent(name)}`, chaosSystemSchema, signal)
}

export function listContainers(
  aegis: Aegis,
  type: (typeof containerTypes)[number],
  signal?: AbortSignal,
): Promise<{ id: number; name: string }[]> {
  const container = z.object({ id: z.number(), name: z.string() })
  return aegis.list('/api/v2/containers', { type: containerTypes.indexOf(type) }, container, signal)
}
