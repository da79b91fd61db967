import { type Contender, type Experiment, errorsOf, modelsOf, problemText, readFiles } from '@stumper/experiments'
import { confinementOf, opponentSettings, parseOpponent, requireProgram } from '@stumper/opponents'
import { loadSettings } from '@stumper/runtime'
import { type BackendName, BadInput, counted, suggestion } from '@stumper/shared'
import { type OpponentChoice, opponentEnv } from '../commands/flags.ts'
import { say } from '../session/terminal.ts'

const nameIn = (asked: string): string => asked.replace(/\s*[=@].*/s, '')

/** A command takes its time-out and its variables from the file's opponent of that name, or else from its first. */
function chosenOpponents({ opponents }: Experiment, asked: readonly string[]): Contender[] {
  return asked.flatMap((text) => {
    const model = opponents.find(({ name }) => name === nameIn(text)) ?? opponents[0]
    if (!model) return []
    return text.includes('=')
      ? { ...model, ...parseOpponent(text, model.env) }
      : opponents.filter(({ name }) => name === text)
  })
}

function withOpponents(experiments: readonly Experiment[], asked: readonly string[]): Experiment[] {
  const names = [...new Set(experiments.flatMap(({ opponents }) => opponents.map(({ name }) => name)))]
  const unknown = asked.find((text) => (text.includes('=') ? names.length === 0 : !names.includes(text)))
  if (unknown)
    throw new BadInput(
      names.length === 0
        ? '--opponent needs an experiment with an opponent, and these files have none.'
        : `No experiment has the opponent ${unknown}. For a command of your own write NAME=COMMAND, or else ${suggestion(unknown, names)}`,
    )
  const twice = asked.map(nameIn).find((name, index, all) => all.indexOf(name) < index)
  if (twice) throw new BadInput(`--opponent names ${twice} twice, and a report goes by name. Give each its own.`)
  return experiments
    .map((experiment) => ({ ...experiment, opponents: chosenOpponents(experiment, asked) }))
    .filter(({ opponents, agentFaults }) => opponents.length > 0 || agentFaults.length === 0)
}

export function requireRunnable({ name, opponents, agentFaults }: Experiment): void {
  for (const opponent of opponents) {
    requireProgram(opponent)
    for (const variable of opponent.env.filter((one) => !process.env[one]))
      say(`warn: ${name}: ${opponent.name} should inherit ${variable}, which is not set.`)
    if (modelsOf(opponent, process.env).size === 0 && agentFaults.some(({ point }) => point === 'llm.call'))
      throw new BadInput(
        `${name} has a fault at llm.call. Set ${opponent.modelUrlFrom.join(' or ')} to the endpoint of ${opponent.name}'s model.`,
      )
  }
}

/** Throws also for a variable that would let an opponent look the fault up. */
function requirePassable(names: readonly string[]): void {
  const [assigned] = names.flatMap((name) => /^[^=]*(?==)/.exec(name) ?? [])
  if (assigned !== undefined) throw new BadInput(`--pass-env takes only a name. Export ${assigned}, and pass its name.`)
  parseOpponent('any', names)
}

/** Nothing runs unless every file is fit to. */
export async function selectExperiments(
  paths: string[],
  options: { backend?: BackendName } & OpponentChoice,
): Promise<Experiment[]> {
  const reading = await readFiles(paths, options.backend)
  for (const problem of reading.problems) say(problemText(problem))
  const errors = errorsOf(reading).length
  if (errors > 0) throw new BadInput(`Nothing was run: the files have ${counted(errors, 'error')}.`)
  const { experiments } = reading
  if (experiments.length === 0) throw new BadInput('These files hold only guards. Give them to "stumper run --guards".')
  const twin = experiments.find(({ name }, index) => experiments.findIndex((other) => other.name === name) < index)
  if (twin) throw new BadInput(`Nothing was run: two experiments are called ${twin.name}.`)
  const settings = loadSettings(opponentSettings, { ...process.env, ...opponentEnv(options) })
  const passed = settings.STUMPER_OPPONENT_ENV
  requirePassable(passed)
  return (options.opponent ? withOpponents(experiments, options.opponent) : experiments).map((experiment) => ({
    ...experiment,
    opponents: experiment.opponents.map((opponent) => ({
      ...opponent,
      ...confinementOf(settings),
      env: [...opponent.env, ...passed],
    })),
  }))
}
