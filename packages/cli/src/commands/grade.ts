import type { Command } from 'commander'

export function addGradeCommands(_program: Command): void {}
