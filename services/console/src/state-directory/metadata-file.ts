import { createHash } from 'node:crypto'
import { isOwnRoundFile, perFamily } from '@stumper/shared'
import type { SystemSummary } from '../read-model/system-summary.ts'
import type { StateFolder } from './state-folder.ts'

const fileName = 'metadata.json'

export function jsonFile(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`
}

function metadataOf(summary: SystemSummary): string {
  return jsonFile({
    system: summary.system.system,
    written_by: 'stumper',
    simulated: summary.simulated,
    first_started_at: summary.first_started_at,
    last_started_at: summary.last_started_at,
    total_rounds_run: summary.rounds + summary.importedFiles.size,
    family_tally: perFamily((family) => summary.familyTally.get(family) ?? 0),
    service_tally: Object.fromEntries([...summary.serviceTally].sort(([a], [b]) => (a < b ? -1 : 1))),
  })
}

async function keepForeign(folder: StateFolder, bytes: Buffer): Promise<void> {
  const first = 'metadata.before-stumper.json'
  const kept = await folder.read(first)
  const hash = createHash('sha256').update(bytes).digest('hex').slice(0, 8)
  await folder.write(!kept || kept.equals(bytes) ? first : `metadata.before-stumper-${hash}.json`, bytes)
}

export async function writeMetadata(folder: StateFolder, summary: SystemSummary): Promise<void> {
  const [found, text] = [await folder.read(fileName), metadataOf(summary)]
  if (found?.toString() === text) return
  if (found && !isOwnRoundFile(found.toString())) await keepForeign(folder, found)
  await folder.write(fileName, text)
}
