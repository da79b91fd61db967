import { once } from 'node:events'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { isIP } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Defer, packageFile } from '@stumper/runtime'
import { type Door, doorServer, forward } from './doors.ts'
import { isolation } from './support.ts'
import { visiblePaths } from './visible-paths.ts'

const inside = '/run/opponent'

interface Launch {
  command: readonly string[]
  env: Record<string, string>
}

/** Opens a door for each variable that holds an http:// or https:// address: the tools, and the model. */
async function openDoors(
  env: Launch['env'],
  folder: string,
  defer: Defer,
): Promise<{ doors: Door[]; env: Launch['env'] }> {
  const doors = new Map<string, Door>()
  const addresses = new Map<string, string>()
  const changed = { ...env }
  for (const [variable, value] of Object.entries(env)) {
    const url = /^https?:/.test(value) ? URL.parse(value) : null
    if (!url) continue
    const [name, port] = [
      url.hostname.replace(/^\[|\]$/g, ''),
      Number(url.port) || (url.protocol === 'https:' ? 443 : 80),
    ]
    const host =
      addresses.get(name) ?? (/^(localhost|127\.0\.0\.1)$/.test(name) ? '127.0.0.1' : `127.0.1.${addresses.size + 1}`)
    addresses.set(name, host)
    // A name leads to its door through /etc/hosts, so its certificate still fits. A number has to be replaced.
    if (isIP(name) && name !== host) changed[variable] = value.replace(url.hostname, host)
    if (doors.has(`${host}:${port}`)) continue
    const [server, socket] = [doorServer(), `${doors.size}.sock`]
    const close = forward(server, { host: name, port })
    await once(server.listen(join(folder, socket)), 'listening')
    defer(close)
    doors.set(`${host}:${port}`, { host, port, socket: join(inside, socket) })
  }
  const hosts = [['localhost', '127.0.0.1'], ...addresses].map(([name, host]) => `${host} ${name}\n`)
  await writeFile(join(folder, 'hosts'), hosts.join(''))
  return { doors: [...doors.values()], env: changed }
}

/** The same command under bubblewrap. It can write only to `scratch`, and reach only the addresses in its variables. */
export async function confined(
  launch: Launch,
  scratch: string,
  added: readonly string[],
  defer: Defer,
): Promise<Launch> {
  const own = await mkdtemp(join(tmpdir(), 'doors-'))
  defer(() => rm(own, { recursive: true, force: true }))
  const shared = join(own, 'shared')
  await mkdir(shared)
  const { doors, env } = await openDoors(launch.env, shared, defer)
  const mounts = [
    ...['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp'],
    ...visiblePaths(launch.command, env, added).flatMap((path) => ['--ro-bind-try', path, path]),
    ...['--ro-bind', shared, inside, '--ro-bind', join(shared, 'hosts'), '/etc/hosts', '--bind', scratch, scratch],
  ]
  const relay = [process.execPath, packageFile('dist/opponent-relay.js'), JSON.stringify(doors)]
  return { command: ['bwrap', ...isolation, ...mounts, '--chdir', scratch, '--', ...relay, ...launch.command], env }
}
