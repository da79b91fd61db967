import type { Command } from 'commander'

export function addReplayCommands(_program: Command): void {}
