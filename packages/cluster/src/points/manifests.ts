import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { ManifestPoint } from '@stumper/aegis'
import { BadInput } from '@stumper/shared'
import { parseAllDocuments } from 'yaml'
import { z } from 'zod'
import { checkSystem, readDocuments, unreadable } from './documents.ts'

const name = z.string().min(1)

const manifestSchema = z.object({
  metadata: z.object({ system: name, service: name, instance: name, chart_version: z.coerce.string() }),
  spec: z.object({ points: z.array(z.object({ capability: name, target: z.record(z.string(), z.unknown()) })) }),
})

function yamlDocuments(source: string): unknown[] {
  return parseAllDocuments(source.replace(/\r\n?/g, '\n'))
    .map((document): unknown => {
      if (document.errors[0]) throw document.errors[0]
      return document.toJS()
    })
    .filter((document) => document !== null)
}

/** aegis imports a folder in the order of its file names. */
export async function readPointManifests(folder: string, system: string): Promise<ManifestPoint[]> {
  const entries = await readdir(folder).catch((error: unknown) => {
    throw unreadable('catalog folder', folder, error)
  })
  const rows: ManifestPoint[][] = []
  for (const file of entries.filter((entry) => /^[^.].*\.ya?ml$/i.test(entry)).sort()) {
    const path = join(folder, file)
    for (const { metadata, spec } of await readDocuments('point manifest', path, manifestSchema, yamlDocuments)) {
      const { system: found, ...origin } = metadata
      checkSystem(found, system, path)
      rows.push(spec.points.map((point) => ({ ...origin, ...point })))
    }
  }
  if (rows.every((points) => points.length === 0))
    throw new BadInput(`${folder} holds no point manifests (*.yaml). Name the folder of one system.`)
  return rows.flat()
}
