import { readdirSync } from 'node:fs'
import { dirname, join, parse } from 'node:path'
import { packageFile } from '@stumper/runtime'
import { openDocumentFile, problemText, type Remark } from '@stumper/runtime/documents'
import { BadInput } from '@stumper/shared'
import { z } from 'zod'
import { readSystem } from './check.ts'
import { type System, systemSchema } from './format.ts'

const problemsShown = 5

function shippedFile(name: string): string {
  const folder = packageFile('systems')
  const shipped = readdirSync(folder).map((file) => parse(file).name)
  if (shipped.includes(name)) return join(folder, `${name}.yaml`)
  throw new BadInput(`The lab comes with ${shipped.join(', ')}. To run ${name}, name its file with --system-file.`)
}

/** Reads the file that the user names, or else the one that ships under the system's name. */
export async function loadSystemFile(name: string, file = shippedFile(name)): Promise<System> {
  const { documents, problems } = (await openDocumentFile(file)).parse()
  if (documents.length > 1) throw new BadInput(`${file} holds ${documents.length} documents. A system file has one.`)
  for (const document of documents) {
    const remarks: Remark[] = []
    const system = readSystem(document, dirname(file), remarks)
    if (system?.name === name) return system
    if (system) throw new BadInput(`${file} describes ${system.name}, and the command names ${name}. Use one name.`)
    problems.push(...remarks.map(document.locate))
  }
  const more = problems.length > problemsShown ? ` For the rest: stumper validate ${file}` : ''
  throw new BadInput(`${problems.slice(0, problemsShown).map(problemText).join(' | ')}${more}`)
}

/** The text of schema/system.v1.schema.json. */
export function systemJsonSchemaText(): string {
  const schema = systemSchema.meta({ title: "A system for stumper's lab" })
  return `${JSON.stringify(z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }), null, 2)}\n`
}
