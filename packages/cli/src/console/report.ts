import { existsSync } from 'node:fs'
import { access, constants } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { loadSettings, settingsOfSystem, systemSettings, withCleanups } from '@stumper/runtime'
import { BadInput, exitCodes, messageOf, parseSystemName } from '@stumper/shared'
import writeFileAtomic from 'write-file-atomic'
import { watchInterruption } from '../session/interruption.ts'
import { plainText, say } from '../session/terminal.ts'
import { type ConsoleClient, systemPath } from './client.ts'
import type { ServerOptions } from './options.ts'
import { withConsole } from './with-console.ts'

export interface ReportOptions extends ServerOptions {
  out?: string
  campaign?: string
  limit?: number
  entrance?: string
}

/** A bare word is a system, unless it names something here that is no state folder and no flag says otherwise. */
function systemAmong([first = '', ...others]: readonly string[], options: ReportOptions): string | undefined {
  if (others.length > 0 || !/^[\w-]+$/.test(first)) return undefined
  const flagged = options.stateDir || options.sandbox || options.server || options.campaign
  return flagged || !existsSync(first) || existsSync(join(first, 'rounds')) ? parseSystemName(first) : undefined
}

export function fetchReport(
  client: ConsoleClient,
  system: string,
  { campaign, limit }: ReportOptions,
): Promise<string> {
  return client.text({ path: systemPath(system, 'report'), query: { campaign, limit }, slow: true })
}

/** A pack that cannot be read is named in the report, the rest go on, and the exit code says so. */
function reportOnDatapacks(paths: readonly string[], options: ReportOptions): Promise<string> {
  return withCleanups(async (defer) => {
    const [{ datapackReport }, { DatapackReader, gradeDatapack }, { rulesSettings }] = await Promise.all([
      import('@stumper/console'),
      import('@stumper/telemetry'),
      import('@stumper/analysis'),
    ])
    const settings = loadSettings(systemSettings.extend(rulesSettings.shape), process.env)
    const entranceOf = (system: string): string | undefined =>
      options.entrance ?? settingsOfSystem(settings, system).entrance
    const { signal } = watchInterruption(defer)
    const reader = new DatapackReader()
    defer(() => reader.close())
    const failures: string[] = []
    async function* cases() {
      for (const path of paths) {
        const name = basename(resolve(path))
        const id = paths.some((other) => other !== path && basename(resolve(other)) === name) ? path : name
        try {
          const pack = await gradeDatapack(reader, path, { rules: settings.STUMPER_RULES, entranceOf, signal })
          yield {
            ...pack,
            id,
            entrance: entranceOf(pack.system),
            simulated: pack.simulated || options.sandbox === true,
          }
        } catch (error) {
          signal.throwIfAborted()
          if (!(error instanceof BadInput)) throw error
          if (failures.push(`${path}: ${error.message}`) === paths.length)
            throw new BadInput(`${path}: ${error.message}`)
          say(`error: ${path}: ${error.message}`)
          process.exitCode = exitCodes.badInput
        }
      }
    }
    return datapackReport(cases(), failures)
  })
}

export async function writeReport(targets: readonly string[], options: ReportOptions): Promise<void> {
  const system = systemAmong(targets, options)
  const file = resolve(options.out ?? `stumper-${system ?? 'datapacks'}.html`)
  const refuse = (error: unknown): never => {
    throw new BadInput(`Cannot write ${file} (${messageOf(error)}). Choose another --out.`)
  }
  if (options.out !== '-') await access(dirname(file), constants.W_OK).catch(refuse)
  const report = system
    ? await withConsole(system, options, (client) => fetchReport(client, system, options))
    : await reportOnDatapacks([...new Set(targets)], options)
  if (options.out === '-') return void process.stdout.write(report)
  await writeFileAtomic(file, report).catch(refuse)
  process.stdout.write(`${plainText(file)}\n`)
}
