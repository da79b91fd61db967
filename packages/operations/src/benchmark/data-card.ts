import { type AuditRow, audit, defaultRules, type Solved } from '@stumper/analysis'
import { counted, percent, stumperVersion } from '@stumper/shared'
import { tableOf } from './layout.ts'
import type { Manifest } from './manifest.ts'
import type { BenchmarkCase } from './schemas.ts'

/** What both forms of the card say. */
export interface CardFacts {
  manifest: Omit<Manifest, 'card'>
  title: string
  origin: string
  labelling: string
  campaigns: string[]
  rules: string[]
  shortcuts: AuditRow[]
  counts: Record<string, Record<string, number>>
}

export function tally(values: readonly (string | null)[]): Record<string, number> {
  const counts = new Map<string, number>()
  for (const value of values.filter((one) => one !== null).sort()) counts.set(value, (counts.get(value) ?? 0) + 1)
  return Object.fromEntries(counts)
}

const distinct = (texts: readonly string[]): string[] => [...new Set(texts)]

export function cardFacts(manifest: CardFacts['manifest'], cases: readonly BenchmarkCase[]): CardFacts {
  const puzzles = cases.filter(({ solution }) => !solution.control)
  const solutions = puzzles.map(({ solution }) => solution)
  const audited = puzzles.map(({ solution, question, panel }) => ({
    key: solution,
    hard: solution.hard,
    fair: solution.fairness === 'fair',
    alerts: question.symptom?.alerts.map(({ endpoint }) => endpoint) ?? [],
    ranking: { suspects: [], panel },
  }))
  return {
    manifest,
    title: `Root-cause puzzles on ${manifest.system}`,
    origin: manifest.simulated
      ? "The telemetry is simulated: it comes from stumper's sandbox, and no real service ran."
      : 'The telemetry is real: faults were injected into running services.',
    labelling:
      'A program made every label, and no person has checked them. The faults are known because they were injected. Statistical tests on the telemetry decide whether each landed, whether users were harmed, and which faults are linked to that harm. A puzzle is hard when it is fair and its judge (`hard_by`) missed a cause. The judge `panel` is all the shortcuts together.',
    campaigns: distinct(
      puzzles.map(({ solution, config }) =>
        config
          ? `${solution.campaign}: seed ${config.seed}, strategy ${config.strategy}, backend ${config.backend}`
          : solution.campaign,
      ),
    ),
    rules: distinct(puzzles.map(({ criteria }) => JSON.stringify(criteria ?? { rules: defaultRules }))),
    shortcuts: audit(audited).filter(({ kind }) => kind !== 'careful'),
    counts: {
      Split: manifest.splits,
      Outcome: manifest.outcomes,
      Fairness: tally(solutions.map(({ fairness }) => fairness)),
      Shape: tally(solutions.map(({ shape }) => shape)),
      'Family of each fault': tally(solutions.flatMap(({ families }) => families)),
      Judge: manifest.hard_by,
      'Meaning of hard': tally(solutions.map(({ meaning }) => `version ${meaning}`)),
    },
  }
}

const outOf = ({ solved, of }: Solved): string => (of > 0 ? `${solved} of ${of} (${percent(solved / of)})` : '-')
/** An opponent's name is the user's own text. */
const asText = (text: string): string => text.replace(/[\\`*_[\]<>|&]/g, '\\$&').replace(/\s+/g, ' ')

export function readmeText({ manifest, ...facts }: CardFacts): string {
  const { puzzles, hard, controls, datapacks, format, license } = manifest
  const counts = Object.entries(facts.counts).map(
    ([name, values]) =>
      `| ${name} | ${asText(
        Object.entries(values)
          .map(([value, count]) => `${value}: ${count}`)
          .join(', '),
      )} |`,
  )
  return `# ${facts.title}

${counted(puzzles, 'puzzle')} for root-cause-analysis agents, of which ${hard} are hard, and ${counted(controls, 'control')} with no fault. ${datapacks} of the puzzles have their spans, logs and gauges. ${facts.origin}

**Licence:** ${license ? asText(license) : 'not chosen yet. Export again with `--license`, such as `--license CC-BY-4.0`.'}

## Use

\`\`\`sh
stumper solve . --opponent "mine@1=python3 agent.py" --split test --save v1.jsonl
stumper score . v1.jsonl --split test
stumper compare . v1.jsonl v2.jsonl
\`\`\`

Give an agent only \`questions/\`. \`${tableOf('questions', format)}\` has each puzzle's alert and the path of its Parquet tables. \`${tableOf('answers', format)}\` has its \`culprits\` (for each cause, the services that count) and its \`solution\`. An answer solves a puzzle when it names every cause and nothing else.

## Counts

| By | Count |
|---|---|
${counts.join('\n')}

No fault of a \`dev\` puzzle is in a \`test\` puzzle, at whatever strength. A \`spare\` puzzle has a fault of each.

A control (\`control: true\`) joins the healthy windows of two puzzles, under a copy of some puzzle's alert. Naming any service on it is a false alarm.

Ids are hashes. All puzzles are shown with the same times and window lengths, and their tables are padded to the same sizes. A time that an application writes into its own log lines is left as it is.

## Labels

${facts.labelling}

## Shortcuts

| Method | Reads telemetry | Solves | Solves of the hard puzzles |
|---|---|---|---|
${facts.shortcuts.map((row) => `| ${row.method} | ${row.kind === 'guess' ? 'no' : 'yes'} | ${outOf(row.all)} | ${outOf(row.hard)} |`).join('\n')}

\`stumper audit .\` measures these again.

## Origin

Written by stumper ${stumperVersion} on ${manifest.created_at.slice(0, 10)}, in export format ${manifest.stumper_benchmark}. \`manifest.json\` and each \`sha256sum.txt\` hold the checksums. The campaigns:

${facts.campaigns.map((campaign) => `- ${campaign}`).join('\n')}

The rules that graded them:

${facts.rules.map((rules) => `    ${rules}`).join('\n')}
`
}
