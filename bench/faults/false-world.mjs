// Preloaded into a service. The file that FALSE_WORLD names says how far its wall clock is off, and how full its disk seems.
import { readFileSync } from 'node:fs'
import fs from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'

const read = () => JSON.parse(readFileSync(process.env.FALSE_WORLD, 'utf8'))
let world = read()
setInterval(() => {
  world = read()
}, 50).unref()

const { now } = Date
globalThis.Date = class extends Date {
  constructor(...given) {
    super(...(given.length > 0 ? given : [now() + world.offsetMs]))
  }

  static now() {
    return now() + world.offsetMs
  }
}

const { statfs } = fs
fs.statfs = async (path) => ({ ...(await statfs(path)), ...(world.isFull && { bavail: 1 }) })
syncBuiltinESMExports()
