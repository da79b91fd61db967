import { stumperVersion } from '@stumper/shared'
import { Command } from 'commander'
import { addArchiveCommands } from './commands/archive.ts'
import { addCheckCommands } from './commands/checks.ts'
import { addConsoleCommands } from './commands/console.ts'
import { addExperimentCommands } from './commands/experiments.ts'
import { addOperationCommands } from './commands/operations.ts'
import { addReplayCommands } from './commands/replay.ts'
import { addRunCommands } from './commands/run.ts'
import { addScoringCommands } from './commands/scoring.ts'

/** Each command loads what it needs only when it runs, so that every process starts quickly. */
export function createProgram(): Command {
  const program = new Command('stumper')
    .description('Sets fault-injection puzzles for RCA agents, proves that they landed, and grades them.')
    .version(stumperVersion)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(`${text.trim().replace(/\s*\n\s*/g, ' ')}\n`) })
  for (const add of [
    addRunCommands,
    addCheckCommands,
    addReplayCommands,
    addScoringCommands,
    addConsoleCommands,
    addArchiveCommands,
    addExperimentCommands,
  ])
    add(program)
  addOperationCommands(program)
  return program
}
