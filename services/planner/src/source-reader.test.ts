import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { catalogOf, findingsOf } from '@stumper/planning'
import { leafOfSpec } from '@stumper/shared'
import { expect, test } from 'vitest'
import { needs, sharedPath } from '../../../test/support/requirements.ts'
import { PaperCampaign } from '../../../test/support/shop-facts.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { readSource } from './source-reader.ts'

const onPricing = { chaos_type: 'HTTPRequestAbort', app: 'pricing', http_method: 'GET', route: '/prices/{sku}' }

/** The proposal for one point, with these files as the source. */
async function proposed(spec: Record<string, unknown>, files: Record<string, string | Buffer>) {
  const folder = scratchFolder()
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, file)), { recursive: true })
    writeFileSync(join(folder, file), content)
  }
  const points = [spec, { chaos_type: 'MemoryStress', app: 'cart' }].map((each) => ({
    point: leafOfSpec(each),
    reachable: true,
  }))
  const catalog = catalogOf(points)
  const source = await readSource(folder, catalog, () => undefined)
  const { round } = new PaperCampaign('shop', { k_outer: 1 }).plan({ catalog, source })
  const [puzzle] = round.puzzles
  const cited = puzzle.code_evidence.map(({ file, lines, what }) => ({
    what,
    text: readFileSync(join(folder, file), 'utf8').split('\n')[Number(lines) - 1],
  }))
  return { round, puzzle, cited }
}

const callers = {
  'cart/src/main/java/shop/Prices.java': [
    'import io.github.resilience4j.retry.annotation.Retry;',
    '@Retry(name = "prices")',
    '@CircuitBreaker(name = "prices")',
    'Price load(String sku) {',
    '  factory.setReadTimeout(1500);',
    '  return rest.getForObject("http://pricing/prices/" + sku, Price.class);',
    '}',
  ],
  'src/cartservice/main.go': [
    '// retry is described here, in a comment',
    'ctx, cancel := context.WithTimeout(ctx, 1500*time.Millisecond)',
    'cb := gobreaker.NewCircuitBreaker(settings)',
    'err := backoff.Retry(func() error {',
    '\t_, err := pb.NewPricingServiceClient(conn).Get(ctx, in)',
  ],
  'services/cart/prices.js': [
    'const breaker = new CircuitBreaker(load)',
    'const load = (sku) => pRetry(() =>',
    "  got(process.env.PRICING_URL + '/prices/' + sku, {",
    '    timeout: 1500 }))',
  ],
  'cart_service/prices.py': [
    'breaker = pybreaker.CircuitBreaker(fail_max=5)',
    '@retry(stop=stop_after_attempt(3))',
    'def load(sku):',
    '    return requests.get(f"http://pricing/prices/{sku}",',
    '                        timeout=1.5)',
  ],
  'src/CartService/CartHandler.h': [
    '#include "retry.h"',
    'CircuitBreaker breaker;',
    'for (int retries = 0; retries < 3; retries++) {',
    '  context.set_deadline(now + std::chrono::milliseconds(1500));',
    '  pricing_client->GetPrice(&context, request, &reply);',
  ],
}

test.each(Object.entries(callers))('cites the call, retry, timeout and breaker in %s', async (file, lines) => {
  const { round, cited } = await proposed(onPricing, { [file]: lines.join('\n') })
  const lineOf = (what: RegExp) => cited.find((entry) => what.test(entry.what))?.text
  expect(round.source).toBe('read')
  expect(lineOf(/a use of the target; 1 found, in cart/)).toMatch(/pricing/i)
  expect(lineOf(/retries/)).toMatch(/^[^/#i].*retr/i)
  expect(lineOf(/timeout.*\(1500 ms\)/)).toMatch(/1\.?5/)
  expect(lineOf(/circuit breaker/)).toMatch(/breaker/i)
})

const call = 'rest.get("http://pricing/prices/" + sku);'

test('config files cover their whole service, and no secret of theirs is quoted', async () => {
  const { puzzle, cited } = await proposed(onPricing, {
    'cart/Prices.java': call,
    'cart/application.yml': 'ribbon:\n  read-timeout: 2s\n',
    'pricing/application.properties': 'spring.redis.url=redis://user:hunter2@cache\n',
  })
  expect(cited.map(({ what }) => what)).toEqual([
    expect.any(String),
    expect.stringContaining('2000 ms'),
    expect.stringContaining('pricing has a shared resource'),
  ])
  expect(JSON.stringify(puzzle)).not.toContain('hunter2')
})

test('only calls count as callers: not objects, messages, imports, generated stubs or the making of a client', async () => {
  const { cited } = await proposed(
    { chaos_type: 'PodFailure', app: 'pricing' },
    {
      'cart/a.go':
        'import (\n  pb "example.org/shop/pricing-service/proto"\n)\npricingSvcClient pb.PricingServiceClient',
      'cart/b.go':
        'log.Warnf("pricingClient.Get( will retry")\ns.pricingSvcClient.Get(ctx)\nfail("no pricing-service")',
      'cart/c.java': 'private LocalPrices pricingService;\nreturn pricingService.quote(sku);',
      'cart/d.ts': '// Code generated. DO NOT EDIT.\npricingClient.get()',
    },
  )
  expect(cited).toEqual([{ what: 'a use of the target; 1 found, in cart', text: 's.pricingSvcClient.Get(ctx)' }])
})

const timeoutIn = async (files: Record<string, string>, spec: Record<string, unknown> = onPricing) =>
  (await proposed(spec, { 'cart/Prices.java': call, ...files })).cited.flatMap(({ what }) =>
    /timeout/.test(what) ? (/\((\d+) ms/.exec(what)?.[1] ?? 'unknown') : [],
  )[0]

test.each([
  ['config/all.json', '{\n "cart": {\n  "timeout_ms": 70\n },\n "pricing": {\n  "timeout_ms": 80\n }\n}', '80'],
  ['cart/app.yml', 'timeout: 9s\nclients:\n  pricing:\n    timeout_seconds: 60', '60000'],
  ['cart/app.yml', 'timeout: 120', 'unknown'],
  ['cart/app.yml', 'tracing:\n  collector:\n    timeout: 0.5s\nlivenessProbe:\n  timeoutSeconds: 2', undefined],
  ['compose.yml', 'pricing:\n  healthcheck:\n    timeout: 5s', undefined],
  ['cart/a.go', `${call}\nkeepalive.Options{\n\tTimeout: 90 * time.Second,\n}`, undefined],
  ['cart/a.go', `${call}\nclient.Timeout = time.Second * 4`, '4000'],
  ['cart/a.js', `${call}\nsetTimeout(draw, 500)`, undefined],
  ['cart/a.js', `${call}\nconst timeout = 60 * 1000 // on k8s`, '60000'],
])('the timeout of a call, given %s with %j, is %s', async (file, content, timeout) => {
  expect(await timeoutIn({ [file]: content })).toBe(timeout)
})

test("a delay in a method meets the timeout of the service's clients, and not that of its own calls", async () => {
  const spec = { chaos_type: 'JVMLatency', app: 'pricing', class: 'shop.PriceServiceImpl', method: 'quote' }
  const own = { 'pricing/Price.java': 'service.quote(sku);', 'pricing/app.yml': 'timeout: 1s' }
  expect(await timeoutIn({ ...own, 'cart/app.yml': 'timeout: 2s' }, spec)).toBe('2000')
})

test('findings move the score: a fallback near the call absorbs, and one far from it does not', async () => {
  const valid = async (text: string) =>
    (await proposed(onPricing, { 'cart/Prices.java': text })).puzzle.prediction.valid
  const plain = await valid(call)
  expect(await valid(`@HystrixCommand(fallbackMethod = "cached")\n${call}`)).toBeLessThan(plain / 2)
  expect(await valid(`fallback();${'\n'.repeat(50)}${call}`)).toBe(plain)
})

test('a method that the source calls is likelier to land than one that it only declares', async () => {
  const spec = { chaos_type: 'JVMException', app: 'pricing', class: 'shop.PriceServiceImpl', method: 'quote' }
  const landed = async (text: string) => (await proposed(spec, { 'pricing/Price.java': text })).puzzle.prediction.landed
  expect(await landed('public Price quote(String sku) {}\nreturn service.quote(sku);')).toBeGreaterThan(
    3 * (await landed('public List<Price> quote(String sku) {}')),
  )
})

test('a file reads the same in any encoding and with any line ending', async () => {
  const text = `\n${call}\n`
  const evidence = async (content: string | Buffer) =>
    (await proposed(onPricing, { 'cart/Prices.java': content })).puzzle.code_evidence
  const saved = [
    text.replaceAll('\n', '\r\n'),
    text.replaceAll('\n', '\r'),
    `\uFEFF${text}`,
    Buffer.from(`\uFEFF${text}`, 'utf16le'),
    Buffer.from(`// é${text}`, 'latin1'),
  ]
  for (const content of saved)
    expect(await evidence(content)).toEqual([{ file: 'cart/Prices.java', lines: '2', what: expect.any(String) }])
})

test('a source directory that gives no evidence makes the round prior-only, and a missing one is named', async () => {
  expect((await proposed(onPricing, { 'cart/test/Prices.java': call, 'notes/a.py': call })).round.source).toBe(
    'prior-only',
  )
  await expect(readSource(join(scratchFolder(), 'gone'), catalogOf([]), () => undefined)).rejects.toThrow(
    /gone is not a folder/,
  )
})

/** The files that are cited as callers of the first point. */
async function callersIn(folder, specs) {
  const points = specs.map((spec) => ({ point: leafOfSpec(spec), reachable: true }))
  const source = await readSource(folder, catalogOf(points), () => undefined)
  return findingsOf(source, points[0].point)
    .callers.map(({ file }) => file)
    .sort()
}
const onRoute = (app, http_method, route) => ({ chaos_type: 'HTTPRequestAbort', app, http_method, route })
const onApp = (app) => ({ chaos_type: 'PodFailure', app })

test.for([[['till', 'basket', 'prices-admin']], [['till', 'basket']]])(
  'only the callers of a route are cited for it, with %j in the catalog',
  async ([apps], context) => {
    needs(context, 'shared')
    const specs = [onRoute('prices', 'GET', '/api/prices'), ...apps.map(onApp)]
    expect(await callersIn(sharedPath('data/inputs/source'), specs)).toEqual([
      'prices-admin/Listing.java',
      'till/Total.java',
    ])
  },
)

test.each([
  [true, 'rest.exchange("http://orders:80/api/orders/" + id,\n  HttpMethod.GET,'],
  [true, 'rest.exchange(\n  ordersUrl + "/orders/" + order.getId(),'],
  [true, 'http.Get(fmt.Sprintf("%s/api/orders/%d", ordersAddr, id))'],
  [false, 'rest.exchange("http://orders:80/api/orders/" + id,\n  HttpMethod.DELETE,'],
  [false, 'rest.get("http://orders/api/orders")'],
  [false, 'rest.get("http://orders/api/orders/latest")'],
  [false, 'rest.get("http://orders/api/orders/" + id + "/items")'],
  [false, 'rest.get("http://orders-old/api/orders/" + id)\nrest.get("http://orders/ping")'],
  [false, 'rules.antMatchers("/api/orders/*").permitAll()\nrest.get("http://orders/ping")'],
  [false, '@GetMapping("/api/orders/{id}")\nrest.get("http://orders/ping")'],
])('it is %s that %j calls GET /api/orders/{id}', async (calls, text) => {
  const folder = scratchFolder()
  for (const app of ['cart', 'orders']) mkdirSync(join(folder, app))
  writeFileSync(join(folder, 'orders/Main.java'), 'class Main {}')
  writeFileSync(join(folder, 'cart/Orders.java'), text)
  const specs = [onRoute('orders', 'GET', '/api/orders/{id}'), onRoute('orders', 'GET', '/api/orders'), onApp('cart')]
  expect(await callersIn(folder, specs)).toEqual(calls ? ['cart/Orders.java'] : [])
})
