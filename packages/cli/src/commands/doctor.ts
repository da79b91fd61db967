import { backendSchema, campaignConfigSchema } from '@stumper/shared'
import { type Command, Option } from 'commander'
import type { DoctorOptions } from '../doctor/doctor.ts'
import { platformOptions, stateOptions, systemFileOption } from '../session/options.ts'

export function addDoctorCommands(program: Command): void {
  const caps = campaignConfigSchema.shape.caps.unwrap().options
  const doctor = program
    .command('doctor')
    .description('Check aegis, ClickHouse, NATS and Kubernetes for a system, and give the mend for each finding')
    .argument('<system>', 'the system that a campaign would run on')
    .option('--canary', 'also inject a real single-leaf puzzle and a batch, to test our assumptions about aegis')
    .addOption(
      new Option('--backend <name>', 'the backend to check for (default: aegis)').choices(backendSchema.options),
    )
    .addOption(systemFileOption())
    .addOption(new Option('--caps <mode>', 'the mode of the caps to check (default: share)').choices(caps))
    .option('--cap <family=percent,...>', 'the family caps to check, as in network=40,pod=10')
    .option('--json', 'write a JSON line for each finding')
  platformOptions(stateOptions(doctor)).action(async (system: string, options: DoctorOptions) => {
    process.exitCode = await (await import('../doctor/doctor.ts')).runDoctor(system, options)
  })
}
