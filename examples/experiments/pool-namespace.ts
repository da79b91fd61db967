import type { SystemProbe } from 'stumper/agent'

const inThePool: SystemProbe = ({ system, namespace, with: { highest } }) => {
  const slot = Number(namespace?.slice(system.length))
  return { passed: slot <= Number(highest), detail: `the puzzle runs in ${namespace}` }
}

export default inThePool
