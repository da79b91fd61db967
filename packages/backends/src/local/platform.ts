import { type LabFacts, leavesProblem } from '@stumper/lab'
import { BadInput, counted } from '@stumper/shared'
import { checkExactPoints, ok } from '../checkup.ts'
import type { Platform, PlatformContext } from '../port.ts'
import { connectLab } from './connection.ts'
import { labPoints } from './points.ts'

export function createLabPlatform({ system, env, signal }: PlatformContext): Platform {
  const readFacts = async (): Promise<LabFacts> => {
    const facts = await connectLab(env).facts(signal)
    if (facts.system !== system) throw new BadInput(`The lab runs ${facts.system}, not ${system}.`)
    return facts
  }
  const requireSystem = async (): Promise<void> => void (await readFacts())
  const catalog: Platform['catalog'] = async ({ profiles }) =>
    labPoints(await readFacts(), profiles).map((point) => ({ point, reachable: true }))
  return {
    catalog,
    requireSystem,
    preflight: requireSystem,
    pool: async () => (await readFacts()).copies.map(({ namespace }) => namespace),
    recent: async () => ({ injections: [], normalWindows: [await connectLab(env).normalWindow(signal)] }),
    async cpuLimits() {
      // A Node process runs its code on one core, and a CPU fault takes its turns there.
      const { services } = await readFacts()
      return new Map(services.filter(({ hooked }) => hooked).map(({ name }) => [name, 1]))
    },
    async requireAllowed(leaves) {
      const problem = leavesProblem(leaves, await readFacts())
      if (problem) throw new BadInput(problem)
    },
    async examine(checkup) {
      const mend = 'Mend the system file, or the service that it names.'
      const normal = await checkup.read('lab', mend, () => connectLab(env).normalWindow(signal))
      const services = counted((await readFacts()).services.length, 'service')
      if (normal) checkup.note('lab', ok(`${services} are healthy under load.`))
      return {
        newest: normal && { ...normal, at_ms: normal.window.end_ms },
        catalog: (profiles) => checkExactPoints(checkup, 'the lab', mend, () => catalog({ profiles })),
      }
    },
  }
}
