// The lab's own process, so that nothing else that stumper does delays a proxy or the load.
import { Socket } from 'node:net'
import { join } from 'node:path'
import { serveLab } from './api.ts'
import { Lab } from './lab.ts'
import { rpcOver } from './rpc.ts'
import { RunStore } from './runs/run-store.ts'
import { Runs } from './runs/runs.ts'
import type { Host, Owner } from './start-lab.ts'

let lab: Lab | undefined
let runs: Runs | undefined

const host: Host = {
  async start(options) {
    lab = new Lab(options, (text) => void owner.say(text))
    // The owner sees this process end, and the services end with it.
    void lab.receiver.ended.then(() => process.exit(1))
    await lab.start()
    runs = new Runs(lab, new RunStore(join(options.folder, 'runs')))
    return serveLab(lab, runs)
  },
  async stop() {
    runs?.close()
    await lab?.stop()
  },
}

const owner = rpcOver<Owner>(new Socket({ fd: 4 }), host)
