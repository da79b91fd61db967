import { packageFile, spawnGroup } from '@stumper/runtime'
import { type Remote, rpcOver } from '../rpc.ts'

export interface LabProcess<Functions extends object> {
  pid: number
  remote: Remote<Functions>
  ended: Promise<unknown>
  kill(): Promise<unknown>
}

/** Starts one of the lab's own programs from the bundle. It may call the functions in `own`. */
export function startLabProcess<Functions extends object>(name: string, own?: object): LabProcess<Functions> {
  const group = spawnGroup([process.execPath, '--max-semi-space-size=4', packageFile(`dist/${name}.js`)])
  group.stdout.resume()
  group.stderr.on('data', (chunk) => process.stderr.write(chunk))
  const kill = (): Promise<unknown> => {
    group.kill()
    return group.ended
  }
  return { pid: group.pid, remote: rpcOver<Functions>(group.channel, own), ended: group.ended, kill }
}
