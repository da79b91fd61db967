import { stumperVersion } from '@stumper/shared'
import type { CardFacts } from './data-card.ts'
import { type ExportSide, sides, tableOf } from './layout.ts'

const ownTerms = [
  'citeAs',
  'column',
  'equivalentProperty',
  'extract',
  'field',
  'fileProperty',
  'fileObject',
  'fileSet',
  'format',
  'includes',
  'isLiveDataset',
  'jsonPath',
  'key',
  'md5',
  'parentField',
  'path',
  'recordSet',
  'references',
  'regex',
  'repeated',
  'replace',
  'samplingRate',
  'separator',
  'source',
  'subField',
  'transform',
]

/** The vocabulary of Croissant 1.0. Its addresses are names, and nothing fetches them. */
const context = {
  '@language': 'en',
  '@vocab': 'https://schema.org/',
  sc: 'https://schema.org/',
  cr: 'http://mlcommons.org/croissant/',
  rai: 'http://mlcommons.org/croissant/RAI/',
  dct: 'http://purl.org/dc/terms/',
  conformsTo: 'dct:conformsTo',
  data: { '@id': 'cr:data', '@type': '@json' },
  examples: { '@id': 'cr:examples', '@type': '@json' },
  dataType: { '@id': 'cr:dataType', '@type': '@vocab' },
  ...Object.fromEntries(ownTerms.map((term) => [term, `cr:${term}`])),
}

const fields: Record<ExportSide, Record<string, [type: string, description: string]>> = {
  questions: {
    id: ['Text', 'An opaque id.'],
    system: ['Text', 'The application.'],
    split: ['Text', 'dev, test or spare.'],
    datapack: ['Text', 'The folder of its telemetry, from questions/.'],
  },
  answers: {
    id: ['Text', "Its question's id."],
    hard: ['Boolean', 'It is fair, and its judge missed a cause.'],
    control: ['Boolean', 'Nothing was injected, so the right answer names no service.'],
    evidence: ['Text', 'What shows that each fault landed.'],
  },
}

export function croissantText({ manifest, ...facts }: CardFacts): string {
  const { format, files, puzzles, hard, controls } = manifest
  const document = {
    '@context': context,
    '@type': 'sc:Dataset',
    conformsTo: 'http://mlcommons.org/croissant/1.0',
    name: `stumper-${manifest.system}`,
    description: `${facts.title}: ${puzzles} puzzles, ${hard} of them hard, and ${controls} controls with no fault. ${facts.origin}`,
    version: `${manifest.stumper_benchmark}.0.0`,
    datePublished: manifest.created_at.slice(0, 10),
    license: manifest.license ?? 'unknown',
    'rai:dataCollection': `${facts.origin} Made by stumper ${stumperVersion}. Campaigns: ${facts.campaigns.join('; ')}.`,
    'rai:dataAnnotationProtocol': `${facts.labelling} Rules: ${facts.rules.join(' ')}`,
    'rai:dataAnnotationAnalysis': [
      `Counts: ${JSON.stringify(facts.counts)}`,
      ...facts.shortcuts.map(
        (row) =>
          `${row.method} solves ${row.all.solved} of ${row.all.of}, and ${row.hard.solved} of ${row.hard.of} hard puzzles.`,
      ),
    ],
    distribution: sides.map((side) => ({
      '@type': 'cr:FileObject',
      '@id': `${side}-table`,
      name: `${side}-table`,
      contentUrl: tableOf(side, format),
      encodingFormat: format === 'csv' ? 'text/csv' : 'application/jsonlines',
      sha256: files[tableOf(side, format)],
    })),
    recordSet: sides.map((side) => ({
      '@type': 'cr:RecordSet',
      '@id': side,
      name: side,
      key: { '@id': `${side}/id` },
      field: Object.entries(fields[side]).map(([column, [type, description]]) => ({
        '@type': 'cr:Field',
        '@id': `${side}/${column}`,
        name: column,
        description,
        dataType: `sc:${type}`,
        source: { fileObject: { '@id': `${side}-table` }, extract: { column } },
      })),
    })),
  }
  return `${JSON.stringify(document, null, 2)}\n`
}
