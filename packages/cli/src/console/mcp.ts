import { once } from 'node:events'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'
import { withCleanups } from '@stumper/runtime'
import { messageOf, parseSystemName } from '@stumper/shared'
import pLimit from 'p-limit'
import { z } from 'zod'
import { watchInterruption } from '../session/interruption.ts'
import type { ServerOptions } from '../session/options.ts'
import { deployedConsole } from './client.ts'
import { tools } from './mcp-tools.ts'

const instructions =
  'stumper sets fault-injection puzzles for root-cause-analysis agents. A puzzle is valid when its fault landed and broke the SLO, ' +
  'and hard when the opponent then blames the wrong service. These tools show the true faults, so never give them to an opponent.'

/** Serves MCP on standard input and output. It holds a state directory only for the length of a call. */
export function serveMcp(given: string | undefined, options: ServerOptions, version: string): Promise<void> {
  const name = z.string().describe('The system, such as ts.')
  const system = given === undefined ? name : name.default(parseSystemName(given))
  const server = new McpServer({ name: 'stumper', version }, { instructions })
  const inTurn = pLimit(deployedConsole(options) ? 8 : 1)
  const calls = new Set<Promise<unknown>>()
  for (const [toolName, { description, input, readOnly, call }] of Object.entries(tools))
    server.registerTool(
      toolName,
      {
        description,
        inputSchema: z.strictObject({ system, ...input }),
        annotations: { readOnlyHint: readOnly },
      },
      (args, { signal }) => {
        const result = inTurn(() => call(parseSystemName(args.system), args, { ...options, signal }))
          .then(
            (texts) => ({ texts, isError: false }),
            (error) => ({ texts: [messageOf(error)], isError: true }),
          )
          .then(({ texts, isError }) => ({ isError, content: texts.map((text) => ({ type: 'text' as const, text })) }))
        calls.add(result)
        return result.finally(() => calls.delete(result))
      },
    )
  return withCleanups(async (defer) => {
    const { signal } = watchInterruption(defer)
    const ended = Promise.race([once(process.stdin, 'end'), once(signal, 'abort')])
    await server.connect(new StdioServerTransport())
    await ended
    // A client may close its side straight after its last request, which still gets its answer.
    if (signal.aborted) await server.close()
    await Promise.allSettled(calls)
  })
}
