import { existsSync } from 'node:fs'
import { readdir, readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { writeDatapackFiles } from '@stumper/telemetry'
import type { FastifyInstance } from 'fastify'
import { ZipFile } from 'yazl'
import type { SandboxPlatform } from './platform.ts'
import { envelope, found, HttpRefusal, type RouteCall, unexpected } from './replies.ts'
import { injectionDetail, injectionNumbered } from './result-routes.ts'

export function datapackRoutes(app: FastifyInstance, platform: SandboxPlatform): void {
  const { stateDir, store } = platform.options
  const writing = new Map<string, Promise<void>>()

  async function datapackOf(
    id: string,
    unbuilt: HttpRefusal,
  ): Promise<{ name: string; folder: string; files: string[] }> {
    const { trace, row } = injectionNumbered(platform, id)
    const { namespace, windows } = trace
    if (!namespace || !windows || row.state === 'inject_success' || row.state === 'build_failed') throw unbuilt
    const folder = join(stateDir, 'datapacks', row.name)
    // Written when first asked for, since most campaigns ask for none.
    if (!writing.has(folder) && !existsSync(folder)) {
      const scope = {
        system: namespace.replace(/\d+$/, ''),
        namespace,
        windows,
        simulated: true,
        injection: injectionDetail({ trace, row }),
      }
      writing.set(
        folder,
        writeDatapackFiles(store.reader, scope, folder).finally(() => writing.delete(folder)),
      )
    }
    await writing.get(folder)
    return { name: row.name, folder, files: await readdir(folder) }
  }
  const notBuilt = (): HttpRefusal => new HttpRefusal(404, 'record not found: the datapack is not built')

  app.get<RouteCall>('/api/v2/injections/:id/files', async ({ params }) => {
    const { folder, files } = await datapackOf(params.id, notBuilt())
    const entry = async (name: string): Promise<object> => {
      const { size, mtime } = await stat(join(folder, name))
      return { name, path: name, size: `${(size / 1024).toFixed(1)}KB`, modified_at: mtime.toISOString() }
    }
    return envelope({ files: await Promise.all(files.map(entry)), file_count: files.length, dir_count: 0 })
  })

  app.get<RouteCall>('/api/v2/injections/:id/files/download', async ({ params, query, headers, socket }, reply) => {
    const { folder, files } = await datapackOf(params.id, notBuilt())
    const whole = await readFile(
      join(
        folder,
        found(
          files.find((name) => name === query.path),
          'file',
        ),
      ),
    )
    const [range, first = '0', last] = /^bytes=(\d+)-(\d*)$/.exec(headers.range ?? '') ?? []
    const bytes = whole.subarray(Number(first), last ? Number(last) + 1 : undefined)
    if (range && bytes.length === 0) throw new HttpRefusal(416, 'range not satisfiable')
    const sent = { 'Content-Type': 'application/octet-stream', 'Content-Length': bytes.length }
    const part = { 'Content-Range': `bytes ${first}-${Number(first) + bytes.length - 1}/${whole.length}` }
    const raw = reply.hijack().raw.writeHead(range ? 206 : 200, range ? { ...sent, ...part } : sent)
    if (platform.failures.strikes('download-cut')) raw.write(bytes.subarray(0, bytes.length >> 1), () => socket.end())
    else raw.end(bytes)
  })

  app.get<RouteCall>('/api/v2/injections/:id/download', async ({ params }, reply) => {
    const { name, folder, files } = await datapackOf(params.id, unexpected())
    const zip = new ZipFile()
    for (const file of files) zip.addFile(join(folder, file), `${name}/${file}`)
    zip.end()
    return reply.type('application/zip').send(zip.outputStream)
  })
}
