import type { Command } from 'commander'

export function addDoctorCommands(_program: Command): void {}
