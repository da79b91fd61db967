import fc from 'fast-check'
import { expect, test } from 'vitest'
import { foldName, foldRoute, routesMatch } from './routes.ts'

test.each([
  '/users/{userId}',
  '/users/{id:[0-9][0-9]*}',
  '/users/[productId]',
  '/users/:id',
  '/users/7/',
  '/users/G1234?full=1',
  'http://users:8080/users/4d2a46c7-71cb-4cf1-b5bb-b68406d9da6f',
])('%s is the same endpoint as /users/*', (route) => {
  expect(foldRoute(route)).toBe('/users/*')
})

test('a version is no id, and a span name keeps its method', () => {
  expect(foldName('HTTP GET http://ui:8080/api/v1/orders/123')).toBe('HTTP GET /api/v1/orders/*')
})

test('only a final wildcard covers a longer path', () => {
  expect(routesMatch('/catalogue*', '/catalogue/size')).toBe(true)
  expect(routesMatch('/a/*/c', '/a/b/c')).toBe(true)
  expect(routesMatch('/a/*/c', '/a/b/c/d')).toBe(false)
  expect(routesMatch('/a/b', '/a/c')).toBe(false)
})

test('folding twice changes nothing, and a route matches its own fold', () => {
  const routes = fc.string({ unit: fc.constantFrom(...'/ab1*{}?:A') })
  fc.assert(
    fc.property(
      routes,
      (route) => foldRoute(foldRoute(route)) === foldRoute(route) && routesMatch(route, foldRoute(route)),
    ),
  )
})
