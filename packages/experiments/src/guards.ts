import { dirname } from 'node:path'
import type { Environment } from '@stumper/runtime'
import { problemText } from '@stumper/runtime/documents'
import { BadInput, namespacePlaceholder, type Probe, parseJson, probeSchema } from '@stumper/shared'
import type { WrittenProbe } from './files/format.ts'
import { anchored } from './files/probes.ts'
import { errorsOf, readFiles } from './files/read-files.ts'

/** Those that the applier runs. The others are judged from the grade or from an agent's trace. */
export function applierProbes(probes: readonly WrittenProbe[]): Probe[] {
  return probes.flatMap((probe) => probeSchema.safeParse(probe).data ?? [])
}

function hostOf(address: string): string {
  const marker = 'any-namespace'
  const url = new URL(address.replaceAll(namespacePlaceholder, marker))
  return `${url.hostname.replaceAll(marker, '*')}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`
}

function listIn(json: string | undefined): unknown[] {
  const list = parseJson(json || '[]')
  if (list !== undefined) return [list].flat()
  throw new BadInput('Bad setting: STUMPER_PROBE_COMMANDS and STUMPER_PROBE_MODULES must be JSON lists.')
}

/** Settings that let an applier on this machine do what the user's own file names, beside what `env` already allows. */
export function allowanceFor(probes: readonly Probe[], env: Environment): Record<string, string> {
  const hosts = [env.STUMPER_PROBE_HOSTS]
  const namespaces = [env.STUMPER_PROBE_NAMESPACES]
  const commands = listIn(env.STUMPER_PROBE_COMMANDS)
  const modules = listIn(env.STUMPER_PROBE_MODULES)
  for (const probe of probes) {
    if (probe.type === 'http') hosts.push(hostOf(probe.url))
    if (probe.type === 'prometheus') hosts.push(hostOf(probe.endpoint))
    if (probe.type === 'command') commands.push({ command: probe.command, cwd: probe.cwd })
    if (probe.type === 'custom') modules.push(probe.module)
    if (probe.type === 'kubernetes' && (probe.operation === 'create' || probe.operation === 'delete'))
      namespaces.push(probe.namespace ?? namespacePlaceholder)
  }
  return {
    STUMPER_PROBE_HOSTS: hosts.filter(Boolean).join(','),
    STUMPER_PROBE_NAMESPACES: namespaces.filter(Boolean).join(','),
    STUMPER_PROBE_COMMANDS: JSON.stringify(commands),
    STUMPER_PROBE_MODULES: JSON.stringify(modules),
  }
}

export interface Guards {
  /** For services on this machine, with `env` as their settings. */
  probes: Probe[]
  env: Record<string, string>
  /** For a deployed applier, whose own settings name the commands, modules and hosts. */
  asWritten: Probe[]
}

export async function loadGuards(file: string, env: Environment = process.env): Promise<Guards> {
  const reading = await readFiles([file])
  const [first, ...others] = errorsOf(reading)
  if (first)
    throw new BadInput(
      `${problemText(first)}${others.length > 0 ? ` (${others.length} more: stumper validate ${file})` : ''}`,
    )
  if (reading.guards.length === 0 || reading.files.length > 1)
    throw new BadInput(`${file} must be one file with "kind: Guards".`)
  const probes = applierProbes(reading.guards.map((probe) => anchored(probe, dirname(reading.files[0] ?? file))))
  return { probes, env: allowanceFor(probes, env), asWritten: applierProbes(reading.guards) }
}
