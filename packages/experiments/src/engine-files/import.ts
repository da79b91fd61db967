import { dirname } from 'node:path'
import { fieldOf, openDocumentFile, problemText, type Remark, wordOf } from '@stumper/runtime/documents'
import { BadInput } from '@stumper/shared'
import { readExperiment } from '../files/experiment-document.ts'
import { apiVersion } from '../files/format.ts'
import { fromLitmus } from '../files/litmus-probe.ts'
import { readProbes } from '../files/probes.ts'
import { carriedOver } from './engine-fault.ts'
import { engineFileKind, readManifest } from './manifests.ts'

export interface ImportedExperiment {
  experiment: object
  /** What the file says and the experiment does not. */
  left: string[]
  /** What has to be added before it can run. */
  missing: string[]
}

function errorsIn(check: (remarks: Remark[]) => unknown): string[] {
  const remarks: Remark[] = []
  check(remarks)
  return remarks.filter(({ warning }) => !warning).map(({ path, message }) => `${path.join('.')}: ${message}`)
}

function experimentOf(file: string, document: unknown, system: string | undefined): ImportedExperiment {
  const { backend, ...manifest } = readManifest(document)
  const carried = manifest.faults.map(carriedOver)
  const faults = carried.flatMap(({ fault }) => fault ?? [])
  const left = [...manifest.left, ...carried.flatMap((one) => one.left)]
  if (manifest.faults.some(({ site }) => !site.app))
    left.push('it selects no service by label, so the target is *: any service')
  const probes = manifest.probes.flatMap((probe) => {
    const [problem] = errorsIn((remarks) => readProbes({ probes: [probe] }, 'system', dirname(file), remarks))
    if (problem)
      left.push(`the probe ${wordOf(fieldOf(probe, 'name'))} (${problem.replace(/^spec\.probes\.0\.?/, '')})`)
    return problem ? [] : [fromLitmus(probe)]
  })
  const experiment = {
    apiVersion,
    kind: 'Experiment',
    metadata: { name: wordOf(fieldOf(fieldOf(document, 'metadata'), 'name')).slice(0, 100) || 'imported' },
    spec: {
      system: system ?? (manifest.faults[0]?.site.namespace.replace(/-?\d+$/, '') || 'default'),
      hypothesis: `${probes.length > 0 ? 'The probes pass' : 'The SLO holds'} under ${faults.map(({ type, target }) => `${type} on ${target}`).join(' and ') || 'the fault'}.`,
      backend,
      faults,
      ...(probes.length > 0 && { probes }),
    },
  }
  return {
    experiment,
    left: [...new Set(left)],
    missing: errorsIn((remarks) => readExperiment(file, experiment, remarks)),
  }
}

/** An experiment for each ChaosEngine and each Chaos Mesh resource in a file. `others` names its remaining documents. */
export async function importEngineFile(
  file: string,
  system?: string,
): Promise<{ imported: ImportedExperiment[]; others: string[] }> {
  const { documents, problems } = (await openDocumentFile(file)).parse()
  const error = problems.find(({ severity }) => severity === 'error')
  if (error) throw new BadInput(problemText(error))
  const values = documents.flatMap(({ value }) =>
    wordOf(fieldOf(value, 'kind')) === 'List' ? [fieldOf(value, 'items')].flat() : [value],
  )
  const others = values
    .filter((value) => !engineFileKind(value))
    .map((value) => wordOf(fieldOf(value, 'kind')) || 'a document with no kind')
  const imported = values.filter(engineFileKind).map((value) => experimentOf(file, value, system))
  if (imported.length === 0)
    throw new BadInput(`${file} holds no Litmus ChaosEngine and no Chaos Mesh resource, only: ${others.join(', ')}.`)
  return { imported, others }
}
