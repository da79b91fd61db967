import { html } from './markup.ts'

/**
 * Fetches the page again after an event, and changes it in place. A form that someone has begun to fill is left alone.
 * A form with `data-send` calls that route of the API with its fields as JSON.
 */
export const liveScript = html`
const [status, notice] = ['live', 'notice'].map((id) => document.getElementById(id))
const source = new URL(status.dataset.events, location.origin)
let events, stale = false, busy = false, fetchedAt = performance.now()
function show(live) {
  status.textContent = live ? '● connected' : '○ not connected'
  document.getElementById('offline').hidden = live
}
function listen() {
  events?.close()
  if (document.hidden) return
  events = new EventSource(source)
  events.onopen = () => { show(true); stale = true }
  events.onerror = () => { events.close(); show(false); setTimeout(listen, 2000) }
  events.onmessage = ({ data, lastEventId }) => {
    source.searchParams.set('after', lastEventId)
    stale ||= !status.dataset.puzzle || JSON.parse(data).puzzle === status.dataset.puzzle
  }
}
const callbacks = {
  beforeNodeMorphed: (node) => !node.begun,
  beforeAttributeUpdated: (name) => name !== 'open',
}
async function refresh() {
  // No event tells that a run has died.
  stale ||= !status.dataset.puzzle && performance.now() - fetchedAt > 10000
  if (!stale || busy || document.hidden) return
  stale = false
  busy = true
  try {
    const reply = await fetch(location.origin + location.pathname + location.search)
    const main = new DOMParser().parseFromString(await reply.text(), 'text/html').querySelector('main')
    stale ||= reply.status >= 500
    if (reply.ok) Idiomorph.morph(document.querySelector('main'), main.innerHTML, { morphStyle: 'innerHTML', callbacks })
  } catch {
    stale = true
  } finally {
    busy = false
    fetchedAt = performance.now()
  }
}
document.addEventListener('input', ({ target }) => { if (target.form) target.form.begun = true })
document.addEventListener('submit', async (event) => {
  const form = event.target, { send, fixed, ask, done } = form.dataset
  if (!send) return
  event.preventDefault()
  if (ask && !confirm(ask)) return
  const [method, path] = send.split(' ')
  const fields = [...form.elements].filter(({ name }) => name).map(({ name, type, value }) => [name, type === 'number' ? Number(value) : value])
  const body = JSON.stringify({ ...JSON.parse(fixed), ...Object.fromEntries(fields) })
  let problem
  try {
    const reply = await fetch(location.origin + path, { method, body, headers: { 'content-type': 'application/json' } })
    const last = JSON.parse((await reply.text()).trim().split('\\n').pop() || '{}')
    problem = last.error ?? last.failed?.error
  } catch {
    problem = 'The console did not answer. Look at the page before you try again.'
  }
  notice.textContent = problem ?? done
  notice.className = problem ? 'failed' : ''
  if (problem) return
  setTimeout(() => { if (notice.textContent === done) notice.textContent = '' }, 6000)
  form.begun = false
  stale = true
  refresh()
})
for (const cause of document.querySelectorAll('.opens-here')) {
  const box = cause.closest('.scroll')
  box.scrollLeft += cause.getBoundingClientRect().left - box.getBoundingClientRect().left - box.clientWidth / 2
}
document.addEventListener('visibilitychange', listen)
setInterval(refresh, 1000)
listen()
`
