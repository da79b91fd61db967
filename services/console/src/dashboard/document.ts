import { createHash } from 'node:crypto'
import { type Content, html, type Markup } from './markup.ts'
import { pointingStyles } from './puzzle/graph-drawing.ts'
import { styles } from './styles.ts'

/** After an event it fetches the page again, at most once a second, and not while someone is selecting or choosing. */
const liveScript = html`
const status = document.getElementById('live')
const source = new URL(status.dataset.events, location.origin)
let events, stale = false, busy = false, shown = document.querySelector('main').innerHTML
const inUse = () => !getSelection().isCollapsed || document.activeElement.closest('main form')
function show(live) {
  status.textContent = live ? '● live' : '○ not connected'
  document.getElementById('offline').hidden = live
}
function listen() {
  events?.close()
  if (document.hidden) return
  events = new EventSource(source)
  events.onopen = () => show(true)
  events.onerror = () => { events.close(); show(false); setTimeout(listen, 2000) }
  events.onmessage = ({ data, lastEventId }) => {
    source.searchParams.set('after', lastEventId)
    stale ||= !status.dataset.puzzle || JSON.parse(data).puzzle === status.dataset.puzzle
  }
}
async function refresh() {
  if (!stale || busy || document.hidden || inUse()) return
  stale = false
  busy = true
  try {
    const reply = await fetch(location.origin + location.pathname + location.search)
    const main = new DOMParser().parseFromString(await reply.text(), 'text/html').querySelector('main')
    stale ||= reply.status >= 500
    if (!reply.ok || main.innerHTML === shown) return
    shown = main.innerHTML
    document.querySelector('main').replaceWith(main)
  } catch {
    stale = true
  } finally {
    busy = false
  }
}
document.addEventListener('visibilitychange', listen)
setInterval(refresh, 1000)
listen()
`

const scriptHash = createHash('sha256').update(liveScript.text).digest('base64')
const inertPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
export const pagePolicy = `${inertPolicy}; script-src 'sha256-${scriptHash}'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'`

export interface Frame {
  title: string
  home: string
  system?: string
  simulated: boolean
  nav: { label: string; href: string; current?: boolean }[]
  /** The address of the events that make this page stale. */
  events?: string
  /** Only this puzzle's events do. */
  puzzle?: string
  /** A report shows one of its pages at a time, with no script. */
  report?: boolean
}

export function page(content: Content, id = 'page'): Markup {
  return html`<div class="page" id="${id}">${content}</div>`
}

export function documentOf(frame: Frame, pages: Content): string {
  const { title, home, system, simulated, nav, events, report } = frame
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
    ${report && html`<meta http-equiv="Content-Security-Policy" content="${inertPolicy}">`}
    <title>${title}${simulated && ' (simulated)'} · stumper</title><link rel="icon" href="data:,">${styles}${pointingStyles}</head>
    <body><header><div>
      <a class="brand" href="${home}">stumper${system && html`<span class="soft"> / </span>${system}`}</a>
      <nav>${nav.map(({ label, href, current }) => html`<a href="${href}" ${current && html`aria-current="page"`}>${label}</a>`)}</nav>
      ${simulated && html`<span class="pill simulated" title="These figures come from the sandbox, not from a cluster.">Simulated data</span>`}
      ${events && html`<span id="live" data-events="${events}" data-puzzle="${frame.puzzle}"></span>`}
    </div></header>
    ${events && html`<p id="offline" hidden>The console does not answer, so this page may be out of date. After a run has ended, <code>stumper dashboard ${system ?? '<system>'}${simulated && ' --sandbox'}</code> serves its pages again.</p>`}
    <main class="${report && 'report'}">${pages}</main>
    <footer>${simulated && 'Every figure here is simulated: it comes from the sandbox, not from a cluster.'}</footer>
    ${events && html`<script>${liveScript}</script>`}</body></html>`.text
}
