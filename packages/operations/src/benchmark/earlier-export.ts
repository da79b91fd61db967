import { existsSync } from 'node:fs'
import { readdir, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { BadInput, counted, idSchema } from '@stumper/shared'
import { pick, textOf } from '../files/lenient-json.ts'
import { writeWholeFile } from '../files/whole-file.ts'
import { packOf, readRows, sides, tableOf } from './layout.ts'
import { benchmarkVersion, type Format, formats, manifestName, readManifest, type StoredManifest } from './manifest.ts'
import { type BenchmarkCase, type Split, splitSchema } from './schemas.ts'

export interface EarlierExport {
  manifest: StoredManifest | undefined
  splits: Map<string, Split>
}

interface Claim {
  folder: string
  system: string
  format: Format
  /** Lets the export delete what an earlier one wrote and it no longer holds. */
  replace?: boolean
}

/** Takes a folder that is empty or holds an earlier export. Only with `replace` does that one lose anything. */
export async function claimFolder(
  { folder, system, format, replace }: Claim,
  cases: readonly BenchmarkCase[],
): Promise<EarlierExport> {
  const manifest = await readManifest(folder)
  const isEmpty = !existsSync(folder) || (await readdir(folder)).every((name) => name.startsWith('.'))
  if (!isEmpty && manifest?.system !== system)
    throw new BadInput(`${folder} is neither empty nor an export of ${system}. Choose another --out.`)
  const written = formats.filter((one) => existsSync(join(folder, tableOf('answers', one))))
  // Version 1 went by the log's own ids, which another log has too.
  const ids = new Map(
    cases.flatMap(({ solution: { id, puzzle, trace_id }, control_id }) => [
      [id, id],
      [control_id, control_id],
      [`${puzzle} ${trace_id ?? ''}`, id],
    ]),
  )
  const rows = (await readRows(written[0] && join(folder, tableOf('answers', written[0])))).map((fields) => {
    const old = idSchema.parse(textOf(fields.get('id')))
    const id = ids.get(old) ?? ids.get(`${old} ${textOf(pick(fields, 'trace_id'))}`)
    return { old, id, split: splitSchema.safeParse(fields.get('split')).data }
  })
  const [lost, otherFormats] = [rows.filter(({ id }) => !id), written.filter((one) => one !== format)]
  if (!replace && lost.length + otherFormats.length > 0) {
    const what =
      lost.length > 0 ? `${counted(lost.length, 'puzzle')} that this one lacks` : `its tables as ${otherFormats}`
    throw new BadInput(
      `${folder} holds an export with ${what}. Choose another --out, or pass --replace to delete ${lost.length > 0 ? 'them and their datapacks' : 'those'}.`,
    )
  }
  const head = { ...manifest, stumper_benchmark: benchmarkVersion, system, complete: false, files: {} }
  await writeWholeFile(join(folder, manifestName), [`${JSON.stringify(head, null, 2)}\n`])
  for (const side of sides) {
    for (const { old, id } of rows.filter((row) => existsSync(packOf(folder, side, row.old))))
      if (!id) await rm(packOf(folder, side, old), { recursive: true })
      else if (id !== old) await rename(packOf(folder, side, old), packOf(folder, side, id))
    for (const other of otherFormats) await rm(join(folder, tableOf(side, other)), { force: true })
  }
  return { manifest, splits: new Map(rows.flatMap(({ id, split }) => (id && split ? [[id, split]] : []))) }
}
