import { readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import {
  appOfFile,
  type Catalog,
  codeExtensions,
  configExtensions,
  emptySourceIndex,
  indexSourceFile,
  isConfigFile,
  type SourceIndex,
} from '@stumper/planning'
import { decodeText } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import { glob } from 'tinyglobby'

const mostFiles = 20_000
const mostBytesPerFile = 512 * 1024
const deepestFolder = 24

/** Tests, dependencies and their lists, and generated code say nothing of how the system runs. */
const ignore = [
  '**/{node_modules,vendor,third_party,target,build,dist,test,tests,__tests__,gen-*,genproto}/**',
  '**/*{_test.go,.test.*,.spec.*,.min.js,.pb.*,_pb2*.py,-lock.json,-lock.yaml}',
  '**/{pom.xml,package.json}',
]

export async function requireSourceFolder(folder: string): Promise<void> {
  const found = await stat(folder).catch(messageOf)
  if (typeof found === 'string' || !found.isDirectory())
    throw new BadInput(`The source directory ${folder} is not a folder that can be read. Check --source-dir.`)
}

export async function readSource(
  folder: string,
  catalog: Catalog,
  warn: (message: string) => void,
  signal?: AbortSignal,
): Promise<SourceIndex> {
  await requireSourceFolder(folder)
  const index = emptySourceIndex(catalog)
  const pattern = `**/*.{${[...codeExtensions, ...configExtensions].join()}}`
  const found = await glob(pattern, { cwd: folder, ignore, deep: deepestFolder, followSymbolicLinks: false, signal })
  const ofApps = found.filter((file) => appOfFile(index, file)).sort()
  const files = [...ofApps, ...found.filter((file) => isConfigFile(file) && !appOfFile(index, file)).sort()]
  if (ofApps.length === 0) warn(`No source file under ${folder} lies in a folder that is named after a service.`)
  if (files.length > mostFiles) warn(`Only ${mostFiles} of the ${files.length} source files under ${folder} are read.`)
  for (const file of files.slice(0, mostFiles)) {
    signal?.throwIfAborted()
    const path = join(folder, file)
    try {
      if ((await stat(path)).size <= mostBytesPerFile) indexSourceFile(index, file, decodeText(await readFile(path)))
    } catch (error) {
      warn(`${path} is left out: ${messageOf(error)}`)
    }
  }
  return index
}
