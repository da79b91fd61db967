import { readPointManifests } from '@stumper/cluster'
import { BadInput, knownSystems, parseSystemName } from '@stumper/shared'
import type { SystemModel } from './model.ts'
import { readObserved } from './real/files.ts'
import { realSystem } from './real/real-system.ts'
import { shop } from './shop/shop.ts'

export interface SystemSource {
  system: string
  /** A folder of aegis's point manifests for this system. */
  catalogDir?: string
  /** aegis's summary of the system's real traffic. */
  observedFile?: string
}

export async function loadSystem({ system: input, catalogDir, observedFile }: SystemSource): Promise<SystemModel> {
  const system = parseSystemName(input)
  if (catalogDir !== undefined && observedFile !== undefined) {
    const observed = await readObserved(observedFile, system)
    return realSystem(await readPointManifests(catalogDir, system), observed, observedFile)
  }
  if (catalogDir !== undefined || observedFile !== undefined)
    throw new BadInput(
      '--catalog DIR and --observed FILE go together: the sandbox needs both the points and the traffic.',
    )
  if (system === 'shop') return shop()
  if (knownSystems.has(system))
    throw new BadInput(
      `To simulate ${system}, give its files from aegis with --catalog DIR --observed FILE. Only shop is built in.`,
    )
  throw new BadInput(
    `Unknown system ${system}. The sandbox has shop built in, and simulates ${[...knownSystems.keys()].join(', ')} or your own from --catalog DIR --observed FILE.`,
  )
}
