import { z } from 'zod'
import { BadInput } from './errors.ts'

/** A system's name is a NATS subject token, a folder name and the stem of its Kubernetes namespaces. */
export const systemNameSchema = z
  .string()
  .regex(/^[a-z][a-z0-9-]{0,39}$/, 'must be up to 40 lower-case letters, digits and dashes, starting with a letter')

export interface KnownSystem {
  /** The service that users reach first. */
  entrance: string
  /** Where the load generator is traced, its root spans are the users' requests. */
  loadGenerator?: string
  appLabelKey: string
}

/** The systems that aegis ships. */
export const knownSystems: ReadonlyMap<string, KnownSystem> = new Map([
  ['ts', { entrance: 'ts-ui-dashboard', loadGenerator: 'loadgenerator', appLabelKey: 'app' }],
  ['otel-demo', { entrance: 'frontend-proxy', loadGenerator: 'load-generator', appLabelKey: 'app.kubernetes.io/name' }],
  ['sockshop', { entrance: 'front-end', appLabelKey: 'app' }],
  ['teastore', { entrance: 'teastore-webui', appLabelKey: 'app.kubernetes.io/name' }],
  ['hs', { entrance: 'frontend', appLabelKey: 'app' }],
  ['sn', { entrance: 'nginx-thrift', appLabelKey: 'app' }],
  ['media', { entrance: 'nginx-web-server', appLabelKey: 'app' }],
  ['ob', { entrance: 'frontend', appLabelKey: 'app' }],
])

const playbookNames = new Map([
  ['mm', 'media'],
  ['tea', 'teastore'],
])

export function parseSystemName(input: string): string {
  const name = input.trim().toLowerCase()
  const parsed = systemNameSchema.safeParse(playbookNames.get(name) ?? name)
  if (parsed.success) return parsed.data
  throw new BadInput(`The system name ${JSON.stringify(input)} ${parsed.error.issues[0]?.message}.`)
}

/** aegis's scorer ignores letter case, dashes and underscores in service names. */
export function serviceKey(name: string): string {
  return name.trim().toLowerCase().replace(/[-_]/g, '')
}

export function isLoadGenerator(service: string): boolean {
  return serviceKey(service) === 'loadgenerator'
}
