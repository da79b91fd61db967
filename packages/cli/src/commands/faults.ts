import { type BackendName, backendSchema } from '@stumper/shared'
import { type Command, Option } from 'commander'

export function addFaultsCommands(program: Command): void {
  program
    .command('faults')
    .description('List every fault with its family, backends and Linux mechanism, and the drills that stay manual.')
    .argument('[name]', 'one fault, to see its parameters on each backend, or why it is refused')
    .addOption(new Option('--backend <name>', 'only what this backend can inject').choices(backendSchema.options))
    .option('--json', 'one JSON line for each fault and drill')
    .action(async (name: string | undefined, options: { backend?: BackendName; json?: boolean }) => {
      const { showFaults } = await import('../faults/listing.ts')
      showFaults(name, options)
    })
}
