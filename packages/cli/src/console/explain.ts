import { explainQuestion } from '@stumper/operations'
import { only, operations } from '@stumper/operations/table'
import { type Explanation, explainTraps, explanationText } from '@stumper/planning'
import { BadInput, exitCodes, parseSystemName } from '@stumper/shared'
import { hasLog, stateFolder, withAddresses } from '../session/campaign-log.ts'
import { offlineCatalogOf } from '../session/ended-platform.ts'
import type { ServerOptions } from '../session/options.ts'
import { printJson, say } from '../session/terminal.ts'
import { deployedConsole } from './client.ts'
import { perform } from './perform.ts'

export interface ExplainOptions extends ServerOptions {
  fault?: Record<string, unknown>[]
  json?: boolean
}

function explained(system: string, puzzle: string | undefined, options: ExplainOptions): Promise<Explanation> {
  if (puzzle && options.fault) throw new BadInput('Give a puzzle or --fault, not both.')
  const question = { puzzle, faults: options.fault }
  const folder = stateFolder(system, options)
  if (puzzle || deployedConsole(options) || hasLog(folder))
    return perform(operations.explain, system, question, options, only)
  const env = withAddresses(process.env, {}, options)
  return only(
    explainQuestion({ system, folder, env, say, offlineCatalog: offlineCatalogOf(system, options) }, question),
  )
}

export async function showExplanation(
  system: string | undefined,
  puzzle: string | undefined,
  options: ExplainOptions,
): Promise<void> {
  if (!system && options.fault)
    throw new BadInput('Name the system first, as in: stumper explain ts --fault "PodFailure app=ts-order-service".')
  if (!puzzle && /^r\d+p\d+$/.test(system ?? ''))
    throw new BadInput(`Name the system first, as in: stumper explain ts ${system}.`)
  const asked = system && (puzzle || options.fault)
  const explanation = asked ? await explained(parseSystemName(system), puzzle, options) : explainTraps()
  if (options.json) printJson(explanation)
  else process.stdout.write(explanationText(explanation))
  if (explanation.refusals.length > 0) process.exitCode = exitCodes.checkFailed
}
