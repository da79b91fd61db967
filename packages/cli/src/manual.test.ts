import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { waits } from '@stumper/runtime'
import { sandboxSettings } from '@stumper/sandbox'
import { puzzleEventSchema, systemEventSchema } from '@stumper/shared'
import { expect, test } from 'vitest'
import { projectRoot } from '../../../test/support/requirements.ts'
import { createProgram } from './program.ts'
import { loadService } from './session/services.ts'

// After a change to a flag or a setting, `npx vitest run manual -u` writes these pages again.

const page = (name) => join(projectRoot, 'docs', name)
const cell = (text) => text.replaceAll('|', '\\|').replace(/(`[^`]*`)|</g, (match, code) => code ?? `\\${match}`)
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n')

function commandSections(command, path) {
  if (command.commands.length > 0)
    return command.commands.flatMap((child) => commandSections(child, [...path, child.name()]))
  const help = command.createHelp()
  const rows = [
    ...command.registeredArguments.map((argument) => [`\`${argument.name()}\``, help.argumentDescription(argument)]),
    ...command.options.map((option) => [`\`${option.flags}\``, help.optionDescription(option)]),
  ]
  const usage = [...path, command.usage().replace('[options]', '').trim()].join(' ').trim()
  return [`## \`${usage}\`\n\n${cell(command.description())}\n\n${table(['Argument or flag', 'Meaning'], rows)}`]
}

function defaultOf(schema) {
  const { data } = schema.safeParse(undefined)
  return data === undefined || typeof data === 'object' ? '' : `\`${data}\``
}

test('docs/commands.md lists every command and flag', async () => {
  const intro = `# Commands

\`--json\` writes only JSON lines to standard output. Logs and progress go to standard error.

${table(
  ['Exit code', 'Meaning'],
  [
    ['0', 'Done'],
    ['1', 'A check failed, or the campaign paused itself'],
    ['2', 'Bad input, or an inconclusive experiment'],
    ['3', 'A dependency is unreachable'],
    ['130', 'Ctrl-C ended a run that had rounds left'],
  ],
)}`
  await expect(`${[intro, ...commandSections(createProgram(), ['stumper'])].join('\n\n')}\n`).toMatchFileSnapshot(
    page('commands.md'),
  )
})

const mostNeeded = [
  'AEGIS_SERVER',
  'AEGIS_USERNAME',
  'AEGIS_PASSWORD',
  'AEGIS_PROJECT',
  'CLICKHOUSE_URL',
  'CLICKHOUSE_USER',
  'CLICKHOUSE_PASSWORD',
  'NATS_URL',
  'STUMPER_POOL_SIZE',
  'STUMPER_KUBECONFIG',
  'STUMPER_ALLOWED_NAMESPACES',
  'STUMPER_CONSOLE_TOKEN',
]

/** A setting goes under the first heading that fits its name. */
const topics = [
  ['The sandbox and the lab', /SANDBOX|SIMULATED|LAB_URL|CONTAINERS/],
  ['NATS and the event log', /^NATS|LOG_(REPLICAS|MAX)/],
  ['aegis', /AEGIS|NAMESPACE_MODE|EXACT_POINTS/],
  ['Telemetry', /CLICKHOUSE|QUERY|TELEMETRY/],
  ['Kubernetes and the direct backends', /KUBE|APP_LABEL|ALLOWED|POINTS_DIR|WINDOW|LITMUS|SOCKET/],
  ['Systems and planning', /ENTRANCE|SYSTEMS(?<!CONSOLE_SYSTEMS)|RAMP|FAILURES|ENGINE|MODEL|INSTRUCTION/],
  ['Probes', /PROBE|GUARDS/],
  ['Grading and opponents', /RULES|JUDGE|OPPONENT|ALGORITHMS/],
  ['The console', /CONSOLE|STATE_DIR|HEARTBEAT|ESCALATE|WEBHOOK/],
  ['Running the services', /./],
]

test('docs/settings.md lists every setting', async () => {
  const settings = new Map([
    [
      'STUMPER_CONSOLE_URL',
      { meaning: 'A deployed console to work against, as `--server` names one.', readers: ['command line'] },
    ],
    [
      'STUMPER_CONTAINERS',
      { meaning: "`1` takes NATS and the sandbox's ClickHouse from containers.", readers: ['command line'] },
    ],
  ])
  const services = await Promise.all(Object.values(loadService).map((load) => load()))
  for (const {
    name,
    settings: { shape },
  } of [...services, { name: 'command line', settings: sandboxSettings }])
    for (const [key, schema] of Object.entries(shape)) {
      expect(schema.description, key).toBeTruthy()
      const readers = [...(settings.get(key)?.readers ?? []), name]
      settings.set(key, { fallback: defaultOf(schema), meaning: schema.description, readers })
    }
  expect(settings.size).toBeLessThanOrEqual(88)
  const section = (heading, keys) => {
    const rows = keys.map((key) => {
      const { fallback = '', meaning, readers } = settings.get(key)
      return [`\`${key}\``, fallback, meaning, readers.length >= services.length ? 'all' : readers.join(', ')]
    })
    return `## ${heading}\n\n${table(['Variable', 'Default', 'Meaning', 'Read by'], rows)}`
  }
  const rest = [...settings.keys()].filter((key) => !mostNeeded.includes(key))
  const under = (topic) => rest.filter((key) => topics.find(([, names]) => names.test(key)) === topic)
  const sections = [
    '# Settings',
    'Settings are environment variables, checked when a service starts. An empty one counts as unset. A name that ends in `_S` is in seconds and may have a fraction. `stumper run` passes its own environment on to the services. The sandbox and the lab need no setting.',
    section('The ones that most users need', mostNeeded),
    ...[...topics.slice(1), topics[0]].map((topic) => section(topic[0], under(topic))),
    '## Waits',
    'Each wait is its usual length times `STUMPER_TIME_SCALE`, and never less than its least. Unless you set the scale, the sandbox uses 0.02, or more for puzzles over 4 s, and the lab uses 0.05. Give all services the same scale.',
    table(
      ['Wait', 'Usual (s)', 'Least (s)', 'Meaning'],
      Object.entries(waits).map(([name, row]) => [
        name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`),
        ...row.map(String),
      ]),
    ),
  ]
  await expect(`${sections.join('\n\n')}\n`).toMatchFileSnapshot(page('settings.md'))
})

test('docs/events.md names every event', () => {
  const text = readFileSync(page('events.md'), 'utf8')
  const types = [...systemEventSchema.options, ...puzzleEventSchema.options].map((option) => option.shape.type.value)
  expect(types.filter((type) => !text.includes(`\`${type}\``))).toEqual([])
})

test('the README lists every page, and no link is broken', () => {
  const pages = readdirSync(page('')).filter((name) => name.endsWith('.md'))
  const readme = join(projectRoot, 'README.md')
  expect(pages.filter((name) => !readFileSync(readme, 'utf8').includes(`(docs/${name})`))).toEqual([])
  const broken = [readme, join(projectRoot, 'CONTRIBUTING.md'), ...pages.map(page)].flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/\]\((?!https?:)([^)#\s]+)/g)]
      .filter(([, target]) => !existsSync(join(dirname(file), target)))
      .map(([, target]) => `${file}: ${target}`),
  )
  expect(broken).toEqual([])
})
