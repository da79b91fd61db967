import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { smallDisk } from '../../../../test/support/small-disk.ts'
import { Journal, readJournal } from './journal.ts'
import { newTrace } from './traces.ts'

test('traces go on while the disk is full, and are all in the file after the next write', async (context) => {
  const folder = await smallDisk(context, 2 ** 20)
  const journal = new Journal(folder)
  const traces = Array.from({ length: 40 }, () =>
    newTrace({ type: 'FaultInjection', projectId: 1, system: 'shop', namespace: 'shop0', specs: [] }),
  )
  journal.save(traces[0])
  expect(() => writeFileSync(join(folder, 'ballast'), Buffer.alloc(2 ** 21))).toThrow('ENOSPC')
  for (const trace of traces) journal.save(trace)
  expect(() => journal.advance('shop0', 1)).toThrow('ENOSPC')

  rmSync(join(folder, 'ballast'))
  journal.advance('shop0', 2)
  const saved = readJournal(folder)
  expect([[...saved.traces.keys()], [...saved.timeline]]).toEqual([traces.map(({ id }) => id), [['shop0', 2]]])
})
