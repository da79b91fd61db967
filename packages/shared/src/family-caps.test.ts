import fc from 'fast-check'
import { expect, test } from 'vitest'
import { baseLimits, capWindow, families, fitsCaps, parseCapOverrides, reachOf, sharedLimits } from './index.ts'

const family = fc.constantFrom(...families)

test('the default limits are the caps of 50 leaves, rounded down', () => {
  expect(baseLimits()).toEqual({ network: 12, jvm: 12, pod: 10, http: 10, dns: 5, stress: 5 })
})

test('a system without JVM and HTTP faults reaches 32, and shares their room without giving pod any', () => {
  const available = ['network', 'pod', 'dns', 'stress']
  expect(reachOf(baseLimits(), available)).toBe(32)
  expect(sharedLimits(baseLimits(), available)).toEqual({ network: 24, jvm: 0, pod: 10, http: 0, dns: 10, stress: 10 })
})

test('shared limits fill a window whenever a family besides pod is left', () => {
  fc.assert(
    fc.property(fc.subarray([...families]), (available) => {
      fc.pre(available.some((name) => name !== 'pod'))
      expect(reachOf(sharedLimits(baseLimits(), available), available)).toBeGreaterThanOrEqual(capWindow)
    }),
  )
})

test('taking only picks that fit keeps every window within its limits', () => {
  const limits = baseLimits()
  fc.assert(
    fc.property(fc.array(family, { minLength: 150, maxLength: 300 }), (wishes) => {
      const sequence = []
      for (const wish of wishes) if (fitsCaps(sequence, wish, limits)) sequence.push(wish)
      const over = sequence.filter(
        (name, start) =>
          sequence.slice(start, start + capWindow).filter((other) => other === name).length > limits[name],
      )
      expect(over).toEqual([])
    }),
  )
})

test('inherited history over one cap blocks that family alone', () => {
  const inherited = Array(50).fill('pod')
  expect(families.filter((name) => !fitsCaps(inherited, name, baseLimits()))).toEqual(['pod'])
})

test('caps are read with spaces, percent signs and any letter case, and a wrong one is named', () => {
  expect(parseCapOverrides('Network = 40%, pod=10')).toEqual({ network: 40, pod: 10 })
  for (const text of ['disk=5', 'pod=101', 'pod', 'pod=-1']) expect(() => parseCapOverrides(text)).toThrow(text)
})
