import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { controllerSettings, sandboxSettings } from '@stumper/sandbox'
import { puzzleEventSchema, systemEventSchema } from '@stumper/shared'
import { expect, test } from 'vitest'
import { projectRoot } from '../../../test/support/requirements.ts'
import { createProgram } from './program.ts'
import { loadService } from './run/services.ts'
import { labSettings } from './session/lab.ts'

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

test('docs/settings.md lists every setting', async () => {
  const readers = new Map()
  const schemas = [
    ...(await Promise.all(Object.values(loadService).map((load) => load()))),
    { name: 'sandbox', settings: sandboxSettings.extend(controllerSettings.shape) },
    { name: 'lab', settings: labSettings },
  ]
  for (const { name, settings } of schemas)
    for (const [key, schema] of Object.entries(settings.shape)) {
      expect(schema.description, key).toBeTruthy()
      readers.set(key, { schema, names: [...(readers.get(key)?.names ?? []), name] })
    }
  const groups = new Map()
  for (const [key, { schema, names }] of readers) {
    const heading = names.length >= 5 ? 'every service' : names.map((name) => `the ${name}`).join(', ')
    groups.set(heading, [...(groups.get(heading) ?? []), [`\`${key}\``, defaultOf(schema), schema.description]])
  }
  const commandLine = [
    ['`STUMPER_CONSOLE_URL`', '', 'A deployed console to work against, as `--server` names one.'],
    ['`STUMPER_CACHE_DIR`', '`~/.cache/stumper`', 'Where a fetched `nats-server` is kept.'],
    ['`STUMPER_NATS_SERVER`', '', 'The `nats-server` program to run, in place of the one on PATH.'],
    ['`STUMPER_CONTAINERS`', '', "`1` takes NATS and the sandbox's ClickHouse from containers."],
    ['`STUMPER_DEBUG`', '', 'Any value prints the stack trace of an error.'],
  ]
  const sections = [...groups, ['the command line', commandLine]].map(
    ([heading, rows]) => `## Read by ${heading}\n\n${table(['Variable', 'Default', 'Meaning'], rows)}`,
  )
  const intro = `# Settings

Settings are environment variables, checked when a service starts. An empty one counts as unset. A name that ends in \`_S\` is in seconds and may have a fraction. \`stumper run\` passes its own environment on to the services, and with \`--sandbox\` or the lab shortens the waits that you have not set.`
  await expect(`${[intro, ...sections].join('\n\n')}\n`).toMatchFileSnapshot(page('settings.md'))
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
