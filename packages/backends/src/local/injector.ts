import type { RunRequest } from '@stumper/lab'
import { type Environment, loadSettings, poll, timeSettings, waitMs } from '@stumper/runtime'
import { endingSchema, messageOf } from '@stumper/shared'
import type { Attempt, Injector } from '../port.ts'
import { connectLab } from './connection.ts'
import { withDefaults } from './support.ts'

function requestOf({ puzzle, namespace }: Attempt): RunRequest {
  return { namespace: namespace ?? '', leaves: puzzle.proposal.leaves.map(withDefaults) }
}

/** The lab keeps the windows and removes the faults itself, so this only starts a run and watches it. */
export function createLabInjector(env: Environment): Injector {
  const lab = connectLab(env)
  const pollMs = waitMs(loadSettings(timeSettings, env), 'poll')
  return {
    async usableNamespaces(system, signal) {
      const facts = await lab.facts(signal)
      return facts.system === system ? facts.copies.map(({ namespace }) => namespace) : []
    },

    async submit(attempt, signal) {
      const [reply] = await Promise.allSettled([lab.start(attempt.label, requestOf(attempt), signal)])
      if (reply.status === 'rejected') return { result: 'unknown', detail: messageOf(reply.reason) }
      const { value } = reply
      if ('refused' in value) return { result: 'refused', failure: { cause: 'submit-refused', detail: value.refused } }
      if ('busy' in value) return { result: 'deferred', failure: { cause: 'pool-exhausted', detail: value.busy } }
      const submission = { trace_id: attempt.label, namespace: value.state.namespace, adopted: false }
      return { result: 'accepted', submission }
    },

    // Starting a label again is safe, so `follow` makes up for a submit that was lost.
    find: async ({ label, namespace }) => ({ trace_id: label, namespace, adopted: true }),

    async follow(attempt, { namespace }, progress, signal) {
      const ended = await poll({ everyMs: pollMs, signal }, async () => {
        // A lab that was started anew has forgotten a run that had not reached its fault, and this starts it again.
        const reply = await lab.start(attempt.label, requestOf(attempt), signal)
        if ('refused' in reply)
          return endingSchema.parse({ namespace, failure: { cause: 'trace-lost', detail: reply.refused } })
        if ('busy' in reply) return undefined
        const { phase, ending } = reply.state
        if (phase === 'fault') progress.faultStarted(reply.state.namespace)
        else if (phase !== 'normal') progress.faultEnded()
        return ending ?? undefined
      })
      if (!ended) throw signal.reason
      return ended
    },

    async remove({ label }, _submission, signal) {
      const ending = (await lab.cancel(label, signal))?.ending
      return ending ? { ...ending, ranItsCourse: !ending.cancelled } : {}
    },

    async originOf(hostname, signal) {
      const [service = '', namespace] = hostname.split('.')
      const ports = (await lab.facts(signal)).copies.find((copy) => copy.namespace === namespace)?.ports ?? {}
      return Object.hasOwn(ports, service) ? `http://127.0.0.1:${ports[service]}` : undefined
    },
  }
}
