import { once } from 'node:events'
import { serveTools } from '@stumper/opponents'
import { withCleanups } from '@stumper/runtime'
import { BadInput } from '@stumper/shared'
import { watchInterruption } from '../session/interruption.ts'
import { printJson } from '../session/terminal.ts'
import { openQuestion, questionsAt } from './questions.ts'

/** Serves one puzzle's evidence tools until it is stopped, for a harness that runs its agent itself. */
export function serveEvidence(path: string, id: string | undefined): Promise<void> {
  return withCleanups(async (defer) => {
    const { signal } = watchInterruption(defer)
    const question = (await questionsAt(path)).find((one) => one.id === (id ?? path))
    if (!question)
      throw new BadInput(id ? `${path} has no puzzle ${id}.` : `${path} is an export. Name one of its puzzles too.`)
    const incident = await openQuestion(question, signal)
    defer(() => incident.close())
    const tools = await serveTools(incident.tools)
    defer(() => tools.close())
    printJson({ tools_url: tools.toolsUrl, mcp_url: tools.mcpUrl, symptom: incident.symptom })
    if (!signal.aborted) await once(signal, 'abort')
  })
}
