import { z } from 'zod'
import { type EvidenceTool, ToolError } from './case.ts'

export const serviceArgument = z.string().max(200).optional().describe('Only this service, by its exact name.')

/** Unknown arguments are refused, so a caller never believes that it has chosen another namespace or time. */
export function toolOf<Shape extends z.ZodRawShape>(
  name: string,
  description: string,
  shape: Shape,
  run: (args: z.output<z.ZodObject<Shape, z.core.$strict>>, signal: AbortSignal) => unknown,
): EvidenceTool {
  const input = z.strictObject(shape)
  const call = async (args: unknown, signal: AbortSignal): Promise<unknown> => {
    const parsed = input.safeParse(args)
    if (parsed.success) return run(parsed.data, signal)
    const problems = parsed.error.issues.map((issue) => [...issue.path, issue.message].join(': '))
    throw new ToolError(`Bad arguments for ${name}: ${problems.join('; ')}.`, 400)
  }
  return { name, description, input, call }
}
