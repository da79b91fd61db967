import { readdir, readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { decodeText } from '@stumper/runtime'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import { parseAllDocuments } from 'yaml'
import { z } from 'zod'
import type { CatalogRow } from '../model.ts'

const maxFileBytes = 16 * 2 ** 20

const name = z.string().min(1)
const count = z.number().nonnegative()
const text = z.coerce
  .string()
  .nullish()
  .transform((value) => value ?? '')
const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .max(5000)
    .nullish()
    .transform((items) => items ?? [])

const manifestSchema = z.object({
  metadata: z.object({ system: name, service: name, instance: name, chart_version: z.coerce.string() }),
  spec: z.object({ points: z.array(z.object({ capability: name, target: z.record(z.string(), z.unknown()) })) }),
})

const observedSchema = z.object({
  system: name,
  services: z.array(name).max(1000),
  http_endpoints: list(
    z.object({ service: name, method: name, path: text, count, status: text, span_names: list(name) }),
  ),
  grpc_operations: list(z.object({ service: name, rpc_service: name, rpc_method: name, count, status: text })),
  db_operations: list(z.object({ service: name, db_system: name, db_name: text, table: text, sql_type: text, count })),
  infra_deps: list(z.object({ service: name, target: name, kind: name, system: text, count })),
  edges: list(z.object({ source: name, target: name, count, span_names: list(name) })),
})
/** aegis's summary of real traffic. */
export type Observed = z.infer<typeof observedSchema>

function unreadable(what: string, path: string, error: unknown): BadInput {
  const reasons: Record<string, string> = {
    ENOENT: 'it does not exist',
    ENOTDIR: 'it is not a folder',
    EISDIR: 'it is a folder',
    EACCES: 'permission denied',
  }
  const reason = reasons[String(codeOf(error))] ?? messageOf(error).split('\n')[0]?.replace(/[.:]$/, '')
  return new BadInput(`Cannot read the ${what} ${path}: ${reason}.`, { cause: error })
}

async function readDocuments<Shape>(
  what: string,
  path: string,
  schema: z.ZodType<Shape>,
  parse: (text: string) => unknown[],
): Promise<Shape[]> {
  try {
    if ((await stat(path)).size > maxFileBytes) throw new Error(`it is over ${maxFileBytes / 2 ** 20} MiB`)
    return parse(await decodeText(await readFile(path))).map((document) => {
      const parsed = schema.safeParse(document)
      if (parsed.success) return parsed.data
      const issue = parsed.error.issues[0]
      throw new Error([issue?.path.join('.'), issue?.message].filter(Boolean).join(': '))
    })
  } catch (error) {
    throw unreadable(what, path, error)
  }
}

function yamlDocuments(source: string): unknown[] {
  return parseAllDocuments(source)
    .map((document): unknown => {
      if (document.errors[0]) throw document.errors[0]
      return document.toJS()
    })
    .filter((document) => document !== null)
}

function checkSystem(found: string, system: string, path: string): void {
  if (found !== system) throw new BadInput(`${path} describes the system ${JSON.stringify(found)}, not ${system}.`)
}

/** aegis imports a folder in the order of its file names. */
export async function readCatalog(folder: string, system: string): Promise<CatalogRow[]> {
  const entries = await readdir(folder).catch((error: unknown) => {
    throw unreadable('catalog folder', folder, error)
  })
  const rows: CatalogRow[][] = []
  for (const file of entries.filter((entry) => /^[^.].*\.ya?ml$/i.test(entry)).sort()) {
    const path = join(folder, file)
    for (const { metadata, spec } of await readDocuments('point manifest', path, manifestSchema, yamlDocuments)) {
      const { system: found, ...origin } = metadata
      checkSystem(found, system, path)
      rows.push(spec.points.map((point) => ({ ...origin, ...point })))
    }
  }
  if (rows.every((points) => points.length === 0))
    throw new BadInput(`${folder} holds no point manifests (*.yaml). Give --catalog the folder of one system.`)
  return rows.flat()
}

export async function readObserved(path: string, system: string): Promise<Observed> {
  const [observed] = await readDocuments('observed file', path, observedSchema, (source) => [JSON.parse(source)])
  if (!observed) throw new BadInput(`${path} is empty.`)
  checkSystem(observed.system, system, path)
  return observed
}
