import type { Point } from '@stumper/shared'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { steeringOf } from './steering.ts'

const point = (app: string, chaos_type: Point['chaos_type'], route?: string): Point => ({
  app,
  chaos_type,
  target: { route },
})
const avoids = (memory: string, at: Point) => steeringOf(memory).avoid.some((line) => line.matches(at))

test.each([
  'avoid: service=ts-auth-* type=HTTP*',
  '\uFEFF- Avoid : Service = TS-AUTH-*  type=http*  \r\n',
  '# Notes\r* `avoid: service=ts-auth-* type=HTTP*`\rmore',
  '- **avoid:** service="ts-auth-*", type=\u201cHTTP*\u201d # flaky',
  '- 2026-06-01 avoid:\u00a0service=ts-user-*, ts-auth-*\ttype=HTTP*',
  'avoid: service=ts-auth-service type=http_request_abort, as it pages people.',
])('reads %j', (memory) => {
  expect(steeringOf(memory).problems).toEqual([])
  expect(avoids(memory, point('ts-auth-service', 'HTTPRequestAbort'))).toBe(true)
  expect(avoids(memory, point('ts-auth-service', 'PodKill'))).toBe(false)
  expect(avoids(memory, point('ts-order-service', 'HTTPRequestAbort'))).toBe(false)
})

test('a service is named as scoring names it, and a star still needs its separator', () => {
  for (const name of ['ts_auth_service', 'TsAuthService', 'ts_auth_*'])
    expect(avoids(`avoid: service=${name}`, point('ts-auth-service', 'PodKill')), name).toBe(true)
  expect(avoids('avoid: service=ts-travel-*', point('ts-travel2-service', 'PodKill'))).toBe(false)
})

test('a star crosses slashes, and braces are text', () => {
  expect(avoids('avoid: route=/api/*/{id}', point('a', 'HTTPRequestAbort', '/api/v1/users/{id}'))).toBe(true)
  expect(avoids('avoid: route=*', point('a', 'PodKill'))).toBe(false)
})

test('prose steers nothing, and a line that cannot be read is named and not half applied', () => {
  expect(steeringOf('Avoid: anything on Fridays\nWe avoid: service=a')).toEqual({ avoid: [], prefer: [], problems: [] })
  for (const line of ['avoid: service=a colour=red', 'prefer: service=', 'avoid: service=*a*a*a*a*a*b'])
    expect(steeringOf(line)).toEqual({ avoid: [], prefer: [], problems: [expect.stringContaining(line)] })
})

test('no text makes it throw', () => {
  const words = fc.constantFrom(
    'avoid:',
    'service=',
    'route=',
    '*',
    '[',
    '(',
    '!',
    '\\',
    ',',
    ' ',
    '\n',
    '__proto__',
    '=',
    '+(',
  )
  fc.assert(
    fc.property(
      fc.array(words, { maxLength: 30 }),
      (parts) => void avoids(`avoid: ${parts.join('')}`, point('a', 'PodKill', '/')),
    ),
  )
})
