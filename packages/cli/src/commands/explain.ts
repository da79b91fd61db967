import type { Command } from 'commander'
import { serverOption } from '../console/options.ts'
import type { ExplainOptions } from '../explain/explain.ts'
import { stateOptions } from '../session/options.ts'

export function addExplainCommands(program: Command): void {
  serverOption(stateOptions(program.command('explain')))
    .description(
      'Say why a puzzle was chosen, or whether a fault would be refused (exit code 1). With neither, list the rules.',
    )
    .argument('[system]', 'such as ts or shop')
    .argument('[puzzle]', "a puzzle's id, such as r3p1")
    .option(
      '--fault <spec>',
      'a fault, as "NetworkDelay app=cart target_service=pricing latency=300" or as an aegis spec in JSON; repeat it for a batch',
      (spec: string, earlier: string[] = []) => [...earlier, spec],
    )
    .option('--json', 'one JSON line')
    .action(async (system: string | undefined, puzzle: string | undefined, options: ExplainOptions) => {
      const { showExplanation } = await import('../explain/explain.ts')
      await showExplanation(system, puzzle, options)
    })
}
