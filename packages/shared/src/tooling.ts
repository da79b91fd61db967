/**
 * The tooling's own names, which its agents, helper pods and stack frames carry, and the message of every exception that
 * aegis has a JVM throw. Each gives the fault away.
 */
export const toolingPattern = 'chaos|byteman|litmus|aegis|stress-ng|tproxy|fault.?inject|injected|\\bboom\\b'

const tooling = new RegExp(toolingPattern, 'i')

export function namesTooling(text: string): boolean {
  return tooling.test(text)
}
