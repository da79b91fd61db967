import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Remark } from '@stumper/runtime/documents'
import { validate } from '@stumper/runtime/documents'
import { durationMs, modeOf } from '@stumper/shared'
import { isAgentProbe, isGradeProbe, type WrittenProbe, writtenProbeSchema } from './format.ts'
import { fromLitmus } from './litmus-probe.ts'

/** What the probes watch. */
export type ProbeSubject = 'system' | 'agent' | 'campaign'

/** A system's probes travel in events, whose size is limited. */
const maxBytes = 32_000

function misplacement(probe: WrittenProbe, subject: ProbeSubject): string | undefined {
  if (probe.type === 'custom') return undefined
  if (subject === 'agent')
    return isAgentProbe(probe)
      ? undefined
      : 'watches the system, and this experiment judges an opponent; move it to an experiment of its own'
  if (isAgentProbe(probe))
    return subject === 'system' ? 'judges an agent; add spec.opponent' : 'judges an agent, and cannot guard a campaign'
  return subject === 'campaign' && isGradeProbe(probe)
    ? 'judges a grade, and cannot guard a campaign; use a trace probe'
    : undefined
}

/** Each remark's path starts at the probe. */
function remarksOn(probe: WrittenProbe, subject: ProbeSubject, folder: string): Remark[] {
  const remarks: Remark[] = []
  const add = (when: unknown, field: string, message: string, warning = false): void => {
    if (when) remarks.push({ path: field.split('.'), message, warning })
  }
  const misplaced = misplacement(probe, subject)
  add(misplaced, 'type', `a ${probe.type} probe ${misplaced}`)
  if (probe.type === 'alert_raised' || probe.type === 'said_evidence_missing')
    add(!probe.detection, 'type', 'this would have to hold in the baseline too; move it to spec.detection')
  if (!('runProperties' in probe)) return remarks
  add(
    probe.detection && modeOf(probe) === 'SOT',
    'mode',
    'a detection probe runs only under the fault; use OnChaos or EOT',
  )
  add(durationMs(probe.runProperties.probeTimeout) === 0, 'runProperties.probeTimeout', 'must be longer than 0s')
  if (probe.type === 'custom')
    add(
      !existsSync(resolve(folder, probe.module)),
      'module',
      `there is no ${resolve(folder, probe.module)}; paths start at this file's folder`,
      subject === 'campaign',
    )
  if (probe.type === 'http') add(probe.body !== undefined && probe.method !== 'POST', 'body', 'needs method: POST')
  if (probe.type === 'trace' && probe.metric === 'error_rate')
    add(
      String(probe.comparator.value)
        .split(',')
        .some((entry) => Number(entry) > 1),
      'comparator.value',
      'an error rate is a share from 0 to 1; write 5% as 0.05',
    )
  if (probe.type === 'trace')
    add(
      probe.runProperties.stopOnFailure && subject === 'system',
      'runProperties.stopOnFailure',
      'traces are read once the fault has ended, so this cannot cut it short; use an http or prometheus probe',
      true,
    )
  if (probe.type === 'kubernetes') {
    const selects = probe.resourceNames.length > 0 || probe.labelSelector || probe.fieldSelector
    add(probe.operation === 'create' && !probe.data, 'operation', 'create needs a manifest in data')
    add(
      probe.operation === 'delete' && !selects,
      'operation',
      'delete needs resourceNames, a labelSelector or a fieldSelector',
    )
  }
  return remarks
}

export function readProbes(
  lists: { probes: readonly unknown[]; detection?: readonly unknown[] },
  subject: ProbeSubject,
  folder: string,
  remarks: Remark[],
): WrittenProbe[] {
  const probes: WrittenProbe[] = []
  for (const list of ['probes', 'detection'] as const)
    for (const [index, given] of (lists[list] ?? []).entries()) {
      const path = ['spec', list, index]
      const { data } = validate(writtenProbeSchema, fromLitmus(given), path, remarks)
      if (!data) continue
      const probe = { ...data, detection: list === 'detection' }
      if (probes.some(({ name }) => name === probe.name))
        remarks.push({
          path: [...path, 'name'],
          message: `another probe is called ${probe.name}; give each a name of its own`,
        })
      remarks.push(
        ...remarksOn(probe, subject, folder).map((remark) => ({ ...remark, path: [...path, ...remark.path] })),
      )
      probes.push(probe)
    }
  if (Buffer.byteLength(JSON.stringify(probes)) > maxBytes)
    remarks.push({
      path: ['spec', 'probes'],
      message: `the probes may take ${maxBytes} bytes in all; move long text into a script`,
    })
  return probes
}

/** On this machine, a probe's paths start at the folder of its file. */
export function anchored<Probe extends WrittenProbe>(probe: Probe, folder: string): Probe {
  if (probe.type === 'custom') return { ...probe, module: resolve(folder, probe.module) }
  return probe.type === 'command' ? { ...probe, cwd: resolve(folder, probe.cwd ?? '.') } : probe
}
