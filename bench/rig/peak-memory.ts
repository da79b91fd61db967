/** On Linux a child's `maxRSS` starts at its parent's size, which here holds ClickHouse. `VmHWM` is the child's own. */
const peakOnExit = `import { existsSync, readFileSync } from 'node:fs'
const status = () => (existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '')
process.on('exit', () => console.error('peak=' + (/VmHWM:\\s*(\\d+)/.exec(status())?.[1] ?? process.resourceUsage().maxRSS)))`

/** Arguments that make Node print its peak resident memory as it ends. */
export const reportingPeak = ['--import', `data:text/javascript,${encodeURIComponent(peakOnExit)}`]

export function peakMegabytesIn(stderr: string): number {
  return Number(/peak=(\d+)/.exec(stderr)?.[1]) / 1024
}
