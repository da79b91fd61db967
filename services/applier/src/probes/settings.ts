import { resolve } from 'node:path'
import { setting } from '@stumper/runtime'
import { namespacePlaceholder } from '@stumper/shared'
import { z } from 'zod'

const allowedCommand = z.union([z.string(), z.strictObject({ command: z.string(), cwd: z.string() })])

export const ownProbeSettings = z.object({
  STUMPER_PROBE_HOSTS: setting
    .list()
    .describe('Hosts that probes may call or be redirected to, as `host` or `host:port`. `*` stands for any text.'),
  STUMPER_PROBE_COMMANDS: setting
    .json(z.array(allowedCommand))
    .default([])
    .describe('Command lines that probes may run, letter for letter, as JSON: `["...", {"command", "cwd"}]`.'),
  STUMPER_PROBE_MODULES: setting
    .json(z.array(z.string()))
    .default([])
    .describe('Modules that custom probes may load, as a JSON list of paths.'),
  STUMPER_PROBE_NAMESPACES: setting
    .list()
    .describe('Namespaces in which Kubernetes probes may create and delete. `{namespace}` is that of the puzzle.'),
})
export type OwnProbeSettings = z.infer<typeof ownProbeSettings>

function matches(pattern: string, text: string): boolean {
  const parts = pattern.split('*').map((part) => part.replace(/\W/g, '\\$&'))
  return new RegExp(`^${parts.join('.*')}$`, 'i').test(text)
}

function refuse(what: string, variable: keyof OwnProbeSettings): never {
  throw new Error(`${what} is not allowed by the applier's ${variable}`)
}

export function requireHost(settings: OwnProbeSettings, url: URL): void {
  const withPort = `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`
  const listed = settings.STUMPER_PROBE_HOSTS.some((host) =>
    matches(host, /:[\d*]+$/.test(host) ? withPort : url.hostname),
  )
  if (!listed || !/^https?:$/.test(url.protocol)) refuse(`the host ${withPort}`, 'STUMPER_PROBE_HOSTS')
}

/** The folder counts too: an allowed `./check.sh` is another program in another folder. */
export function requireCommand(settings: OwnProbeSettings, { command, cwd }: { command: string; cwd?: string }): void {
  const listed = settings.STUMPER_PROBE_COMMANDS.some((entry) =>
    typeof entry === 'string' ? entry === command && !cwd : entry.command === command && entry.cwd === cwd,
  )
  if (!listed) refuse(`the command ${JSON.stringify(command)}${cwd ? ` in ${cwd}` : ''}`, 'STUMPER_PROBE_COMMANDS')
}

export function requireModule(settings: OwnProbeSettings, module: string): void {
  if (!settings.STUMPER_PROBE_MODULES.some((entry) => resolve(entry) === resolve(module)))
    refuse(`the module ${module}`, 'STUMPER_PROBE_MODULES')
}

export function requireProbeNamespace(settings: OwnProbeSettings, namespace: string, own: string | null): void {
  const allowed = settings.STUMPER_PROBE_NAMESPACES.map((entry) => entry.replace(namespacePlaceholder, own ?? ''))
  if (!allowed.some((entry) => matches(entry, namespace)))
    refuse(`a change in the namespace ${namespace}`, 'STUMPER_PROBE_NAMESPACES')
}
