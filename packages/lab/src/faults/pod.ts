import { counter, type LabMechanism } from './mechanism.ts'

const pollMs = 20

function outage(summary: string, comesBackAs: 'new pod' | 'same pod', held: boolean): LabMechanism {
  return {
    summary,
    fields: [],
    heavy: !held,
    problemAt: () => undefined,
    inject({ app }, copy) {
      const pod = copy.pod(app)
      const calls = counter(() => copy.callsTo(app))
      const release = pod.holdDown(comesBackAs)
      if (held)
        return () => {
          release()
          return calls()
        }
      release()
      let callsWhileDown = 0
      const watch = setInterval(() => {
        if (pod.isReady) clearInterval(watch)
        else callsWhileDown = calls()
      }, pollMs)
      return () => {
        clearInterval(watch)
        return callsWhileDown
      }
    },
  }
}

export const podKill = outage('SIGKILL, and a second later a new process under a new pod name', 'new pod', false)
export const containerKill = outage('SIGKILL, and a second later a new process in the same pod', 'same pod', false)
export const podFailure = outage('SIGKILL, and the process is held down until the fault ends', 'same pod', true)
