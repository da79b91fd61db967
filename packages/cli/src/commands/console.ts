import type { Command } from 'commander'

export function addConsoleCommands(_program: Command): void {}
