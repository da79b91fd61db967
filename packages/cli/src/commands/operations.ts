import { allOperations, routeOf } from '@stumper/operations/table'
import { type Command, Option } from 'commander'
import { z } from 'zod'
import { serverOptions } from '../session/options.ts'
import { faultSpecs, systemCommand } from './flags.ts'

const propertySchema = z.object({
  type: z.unknown().optional(),
  description: z.string().optional(),
  enum: z.array(z.string()).optional(),
  default: z.unknown().optional(),
  items: z.object({ type: z.string().optional() }).optional(),
})
const fieldsSchema = z.object({
  properties: z.record(z.string(), propertySchema),
  required: z.array(z.string()).default([]),
})

function optionOf(name: string, field: z.infer<typeof propertySchema>): Option {
  const flag = `--${name.replaceAll('_', '-')}`
  const fallback = field.default === undefined || field.default === '' ? '' : ` (default: ${field.default})`
  const option = new Option(
    field.type === 'boolean' ? flag : `${flag} <value>`,
    `${field.description ?? ''}${fallback}`.trim(),
  )
  if (field.enum) return option.choices(field.enum)
  if (field.type === 'number' || field.type === 'integer') return option.argParser(Number)
  if (field.items?.type === 'object') return option.argParser(faultSpecs)
  if (field.items)
    return option.argParser((text, earlier: string[] = []) => [...earlier, ...text.split(',').filter(Boolean)])
  return option
}

/** Gives a command to each operation that has none yet: the fields of its route's path are arguments, and the rest flags. */
export function addOperationCommands(program: Command): void {
  for (const operation of allOperations) {
    const [name = ''] = operation.doors.command.split(' ')
    if (program.commands.some((command) => command.name() === name)) continue
    const { inPath } = routeOf(operation)
    const { properties, required } = fieldsSchema.parse(z.toJSONSchema(operation.input, { io: 'input' }))
    const command = systemCommand(program, name, operation.summary)
    const flags = new Map<string, string>()
    for (const field of inPath) command.argument(`<${field}>`, properties[field]?.description)
    for (const [field, property] of Object.entries(properties).filter(([field]) => !inPath.includes(field))) {
      const option = optionOf(field, property).makeOptionMandatory(required.includes(field))
      command.addOption(option)
      flags.set(field, option.attributeName())
    }
    serverOptions(command).action(async () => {
      const [system, ...args] = command.processedArgs
      const options = command.opts()
      const input = [
        ...inPath.map((field, place) => [field, args[place]]),
        ...[...flags].map(([field, flag]) => [field, options[flag]]),
      ]
      await (await import('../console/results.ts')).printOperation(
        operation,
        system,
        Object.fromEntries(input),
        options,
      )
    })
  }
}
