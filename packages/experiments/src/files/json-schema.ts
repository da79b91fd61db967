import { backendsOf, parametersOf } from '@stumper/backends'
import { type FaultParameter, faultNamed, faults, recipeOf } from '@stumper/cluster'
import { z } from 'zod'
import { agentFaultSchema } from '../agent/agent-faults.ts'
import { systemFaultSchema } from './faults.ts'
import { experimentSchemaOf, guardsSchemaOf, writtenOpponentSchema, writtenProbeSchema } from './format.ts'

function valueSchemaOf(parameter: FaultParameter): z.ZodType {
  if (parameter.kind === 'choice') return z.enum(parameter.choices)
  if (parameter.kind === 'text') return z.string().describe(parameter.hint)
  return z.int().min(parameter.min).max(parameter.max).describe(parameter.unit)
}

/** An editor does not know the backend, so it offers each parameter that any backend takes. */
const typedFaults = faults.map((fault) => {
  const parameters = backendsOf(fault)
    .toReversed()
    .flatMap((backend) => Object.entries(parametersOf(fault, backend)))
  const params = z
    .strictObject(Object.fromEntries(parameters.map(([name, one]) => [name, valueSchemaOf(one)])))
    .partial()
  const litmusName = recipeOf(fault, 'litmus')?.kind
  const names = litmusName && faultNamed(litmusName) === fault ? [fault.name, litmusName] : [fault.name]
  return systemFaultSchema.extend({ type: z.literal(names), params: params.optional() }).describe(fault.mechanism)
})

/** The text of schema/stumper.v1.schema.json. */
export function jsonSchemaText(): string {
  const probe = writtenProbeSchema.meta({ id: 'probe' })
  const opponent = writtenOpponentSchema.meta({ id: 'opponent' })
  const listed = experimentSchemaOf(z.union([...typedFaults, agentFaultSchema]), probe)
  const spec = listed.shape.spec.extend({ opponent: z.union([opponent, z.array(opponent)]).optional() })
  const schema = z
    .union([listed.extend({ spec }), guardsSchemaOf(probe)])
    .meta({ title: 'A stumper experiment, or guards' })
  return `${JSON.stringify(z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }), null, 2)}\n`
}
