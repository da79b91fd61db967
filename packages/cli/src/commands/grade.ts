import type { Command } from 'commander'
import type { GradeOptions } from '../grade/grade-datapacks.ts'

export function addGradeCommands(program: Command): void {
  program
    .command('grade')
    .summary('verify and grade datapacks on disk')
    .description(
      'Says whether each fault in a datapack landed, whether it broke the SLO, and how hard it is to find. Needs no cluster and no server.',
    )
    .argument('<datapack...>', 'folders or zip files, in the raw or the normalised layout')
    .option('--entrance <service>', 'the service that users reach first, where it is not known or inferred')
    .option('--json', 'write one JSON line for each datapack')
    .action(async (paths: string[], options: GradeOptions) => {
      const { gradeDatapacks } = await import('../grade/grade-datapacks.ts')
      process.exitCode = await gradeDatapacks(paths, options)
    })
}
