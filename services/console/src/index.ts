import type { Service } from '@stumper/runtime'
import { Chronicles } from './chronicle/chronicles.ts'
import { type ConsoleSettings, consoleSettings } from './settings.ts'

export { syncStateFolder } from './chronicle/chronicle.ts'

export const consoleService: Service<ConsoleSettings> = {
  name: 'console',
  settings: consoleSettings,
  async start(context) {
    const chronicles = new Chronicles(context)
    await Promise.all(chronicles.systems().map((system) => chronicles.of(system)))
    return [chronicles.run()]
  },
}
