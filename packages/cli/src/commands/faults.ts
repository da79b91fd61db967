import type { Command } from 'commander'

export function addFaultsCommands(_program: Command): void {}
