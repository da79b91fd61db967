import { spawnSync } from 'node:child_process'

/** Its own processes, mounts and network. The one right that it keeps lets a door be on port 443. */
export const isolation =
  '--unshare-all --unshare-user --die-with-parent --cap-drop ALL --cap-add CAP_NET_BIND_SERVICE'.split(' ')

let tried: { problem: string | undefined } | undefined

/** Why this system cannot confine a command, and how to get that. */
export function confinementProblem(): string | undefined {
  const attempt = (): string | undefined => {
    if (process.platform !== 'linux') return 'It takes Linux with bubblewrap, such as in a virtual machine.'
    const args = [...isolation, '--ro-bind', '/', '/', '--proc', '/proc', 'true']
    const { error, status, stderr } = spawnSync('bwrap', args, { encoding: 'utf8' })
    if (error) return 'Install bubblewrap, as with "apt install bubblewrap" or "dnf install bubblewrap".'
    if (status === 0) return undefined
    return `Allow unprivileged user namespaces, by sysctl or in the container's security profile (${stderr.trim()}).`
  }
  tried ??= { problem: attempt() }
  return tried.problem
}
