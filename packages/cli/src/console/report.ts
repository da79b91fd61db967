import { existsSync } from 'node:fs'
import { access, constants } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { only, operations } from '@stumper/operations/table'
import { withCleanups, writeKeepingMore } from '@stumper/runtime'
import { BadInput, exitCodes, messageOf, parseSystemName } from '@stumper/shared'
import { watchInterruption } from '../session/interruption.ts'
import type { ServerOptions } from '../session/options.ts'
import { printLine, say } from '../session/terminal.ts'
import { perform } from './perform.ts'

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

/** A pack that cannot be read is named in the report, the rest go on, and the exit code says so. */
function reportOnDatapacks(paths: readonly string[], options: ReportOptions): Promise<string> {
  return withCleanups(async (defer) => {
    const { datapackReport } = await import('@stumper/console')
    const { gradeEach } = await import('../grade/grade-datapacks.ts')
    const failures: string[] = []
    async function* cases() {
      for await (const { path, pack, error } of gradeEach(paths, options, watchInterruption(defer).signal)) {
        const name = basename(resolve(path))
        const id = paths.some((other) => other !== path && basename(resolve(other)) === name) ? path : name
        if (pack) yield { ...pack, id, simulated: pack.simulated || options.sandbox === true }
        else if (failures.push(`${path}: ${error}`) === paths.length) throw new BadInput(`${path}: ${error}`)
        else say(`error: ${path}: ${error}`)
      }
      if (failures.length > 0) process.exitCode = exitCodes.badInput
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
    ? await perform(operations.report, system, { campaign: options.campaign, limit: options.limit }, options, only)
    : await reportOnDatapacks([...new Set(targets)], options)
  if (options.out === '-') return void process.stdout.write(report)
  const kept = await writeKeepingMore(file, report, /data-case="[^"]*"/g).catch(refuse)
  if (kept) say(`What that file held is now in ${kept}.`)
  printLine(file)
}
