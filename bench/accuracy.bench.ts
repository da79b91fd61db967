import { parseArgs } from 'node:util'
import { loadSystem } from '@stumper/sandbox/simulator'
import { families } from '@stumper/shared'
import { damages } from './accuracy/damage.ts'
import { scoreRealPacks } from './accuracy/real-packs.ts'
import { scoreSimulated } from './accuracy/simulated.ts'
import { reportTarget } from './targets.ts'

const { values } = parseArgs({
  options: {
    datapacks: { type: 'string' },
    damage: { type: 'string' },
    system: { type: 'string', default: 'shop' },
    catalog: { type: 'string' },
    observed: { type: 'string' },
    faults: { type: 'string', default: '200' },
    spans: { type: 'string', default: '5000' },
    seed: { type: 'string', default: '4' },
  },
})

if (values.datapacks) {
  const damage = new Map(Object.entries(damages)).get(values.damage ?? '')
  if (values.damage && !damage) throw new Error(`--damage must be one of ${Object.keys(damages).join(', ')}.`)
  console.log(`Real traces, from ${values.datapacks}\n${await scoreRealPacks(values.datapacks, damage)}`)
} else {
  const model = await loadSystem({ system: values.system, catalogDir: values.catalog, observedFile: values.observed })
  const { card, wrong } = await scoreSimulated(model, Number(values.faults), Number(values.seed), Number(values.spans))
  console.log(
    `Simulated: ${values.faults} faults of each family on ${values.system}, at ${values.spans} spans a window\n${card}\n\n${wrong.join('\n')}\n`,
  )
  for (const family of families) {
    const [withEffect, withNone] = [`${family}, with an effect, confirmed`, `${family}, with no effect, confirmed`]
    if (card.row(withEffect).of > 0) reportTarget(withEffect, card.share(withEffect), '>=', 0.95)
    if (card.row(withNone).of > 0) reportTarget(withNone, card.share(withNone), '<=', 0.02)
  }
}
