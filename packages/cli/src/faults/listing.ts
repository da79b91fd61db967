import { backends, backendsOf, parametersOf, refusalOf } from '@stumper/backends'
import {
  describeValues,
  type Fault,
  type FaultParameter,
  faultNamed,
  faults,
  isSupported,
  type ManualDrill,
  manualDrillNamed,
  manualDrills,
  unknownFaultMessage,
} from '@stumper/cluster'
import { type BackendName, BadInput, backendSchema, families } from '@stumper/shared'
import { printJson, tableText } from '../session/terminal.ts'

/** The last column takes the room that is left, and wraps. */
function table(head: string[], rows: string[][]): string {
  const widths = head.map((title, at) => Math.max(title.length, ...rows.map((row) => row[at]?.length ?? 0)) + 2)
  const room = (process.stdout.columns || 160) - widths.slice(0, -1).reduce((sum, width) => sum + width + 1, 2)
  const colWidths = [...widths.slice(0, -1), Math.min(widths.at(-1) ?? 0, Math.max(32, room))]
  return tableText(head, rows, { colWidths, wordWrap: true })
}

function resourceOf(fault: Fault, backend: BackendName): string | undefined {
  const support = backends[backend].support(fault)
  return isSupported(support) ? support.resource : undefined
}

function mechanismOn(fault: Fault, backend?: BackendName): string | undefined {
  const support = backend && backends[backend].support(fault)
  return support && isSupported(support) ? support.mechanism : undefined
}

function faultLine(fault: Fault): object {
  const on = backendSchema.options.map((backend) => {
    const parameters = Object.entries(parametersOf(fault, backend)).map(([name, parameter]) => ({
      name,
      required: parameter.required,
      default: parameter.fallback,
      values: describeValues(parameter),
    }))
    const refused = refusalOf(fault, backend)
    return [
      backend,
      refused
        ? { refused }
        : { resource: resourceOf(fault, backend), mechanism: mechanismOn(fault, backend), parameters },
    ]
  })
  const { name, family, mechanism, chaos_type, optIn = null } = fault
  return {
    name,
    family,
    backends: backendsOf(fault),
    mechanism,
    signature: chaos_type,
    opt_in: optIn,
    on: Object.fromEntries(on),
  }
}

function drillLine({ name, unsafe, reason, nearest }: ManualDrill): object {
  return { name, backends: [], manual: true, always_refused: unsafe, reason, nearest }
}

function needOf({ required, fallback }: FaultParameter): string {
  return required ? 'required' : fallback === undefined ? 'optional' : `default ${fallback}`
}

function details(fault: Fault, names: readonly BackendName[]): string[] {
  const sections = names.map((backend) => {
    const refusal = refusalOf(fault, backend)
    if (refusal) return `${backend}: refused, as ${refusal.reason}. Nearest: ${refusal.nearest}.`
    const rows = Object.entries(parametersOf(fault, backend)).map(([name, one]) => [
      name,
      needOf(one),
      describeValues(one),
    ])
    const resource = resourceOf(fault, backend) ?? mechanismOn(fault, backend)
    const title = resource ? `${backend} (${resource})` : backend
    return rows.length > 0 ? `${title}:\n${table(['parameter', 'need', 'values'], rows)}` : `${title}: no parameters.`
  })
  const optIn = fault.optIn
    ? [`It needs ${fault.optIn} in STUMPER_ALLOWED_FAULTS, and the planner never picks it.`]
    : []
  return [`${fault.name} (${fault.family}): ${fault.mechanism}.`, ...optIn, ...sections]
}

function overview(shown: readonly Fault[], backend?: BackendName): string[] {
  const rows = families
    .flatMap((family) => shown.filter((fault) => fault.family === family))
    .map((fault) => [
      fault.name,
      fault.family,
      backendsOf(fault).join(' '),
      fault.optIn ? `${fault.mechanism} (opt-in: ${fault.optIn})` : (mechanismOn(fault, backend) ?? fault.mechanism),
    ])
  const drills = manualDrills.map(({ name, unsafe, reason, nearest }) => [
    name,
    `${unsafe ? 'Always refused' : 'Manual'}: ${reason}. Nearest: ${nearest}.`,
  ])
  return [
    table(['fault', 'family', 'backends', 'mechanism'], rows),
    `Drills that stay manual:\n${table(['drill', 'why, and what comes nearest'], drills)}`,
    'Run "stumper faults <name>" for the parameters of one fault.',
  ]
}

function print(blocks: readonly string[]): void {
  process.stdout.write(`${blocks.join('\n\n')}\n`)
}

export function showFaults(
  name: string | undefined,
  { backend, json }: { backend?: BackendName; json?: boolean },
): void {
  const fault = name === undefined ? undefined : faultNamed(name)
  const drill = name === undefined ? undefined : manualDrillNamed(name)
  const shown = faults.filter((one) => !backend || !refusalOf(one, backend))
  if (fault) json ? printJson(faultLine(fault)) : print(details(fault, backend ? [backend] : backendSchema.options))
  else if (drill) json ? printJson(drillLine(drill)) : print([`${unknownFaultMessage(drill.name)}.`])
  else if (name !== undefined) throw new BadInput(unknownFaultMessage(name).replace(/^u/, 'U'))
  else if (json) for (const line of [...shown.map(faultLine), ...manualDrills.map(drillLine)]) printJson(line)
  else print(overview(shown, backend))
}
