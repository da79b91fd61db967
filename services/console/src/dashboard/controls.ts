import { type Campaign, isLive, maxKOuter, type Puzzle } from '@stumper/shared'
import { type Content, html, type Markup } from './markup.ts'
import { card, type Links } from './parts.ts'

interface Action {
  /** The form keeps its place, and its focus, under this id. */
  id: string
  /** The operation's method and path, below the system's API. */
  route: [method: string, path: string]
  fixed: object
  button: string
  done: string
  ask?: string
}

function control(
  { api }: Links,
  { id, route: [method, path], fixed, button, done, ask }: Action,
  fields?: Content,
): Content {
  return (
    api &&
    html`<form id="${id}" data-send="${method} ${api}/${path}" data-fixed="${JSON.stringify(fixed)}" data-done="${done}" data-ask="${ask}">
      ${fields}<button id="${id}-button" class="${ask && 'grave'}">${button}</button></form>`
  )
}

/** An interrupted campaign has no use for a pause or a resume: only a run moves it. */
export function campaignControls(campaign: Campaign, isInterrupted: boolean, links: Links): Content {
  if (!links.api || !isLive(campaign)) return false
  const fixed = { campaign: campaign.id, reason: 'Asked for on the dashboard.' }
  const turn: Omit<Action, 'id' | 'fixed'> = campaign.pause
    ? {
        route: ['POST', 'campaign/resume'],
        button: 'Resume',
        done: isInterrupted ? 'It goes on once you run it.' : 'Resumed.',
      }
    : { route: ['POST', 'campaign/pause'], button: 'Pause', done: 'Paused. Puzzles that are running will finish.' }
  const ask = 'End this campaign for good? Its live faults are removed, and their puzzles are cancelled.'
  const width = html`<label>Puzzles a round (K_outer)<input id="k-outer" name="k_outer" type="number" required min="1" max="${maxKOuter}" value="${campaign.config.k_outer}"></label>`
  return html`<div class="controls" id="controls">
    ${control(links, { id: 'width', route: ['PATCH', 'campaign'], fixed: { campaign: campaign.id }, button: 'Set', done: 'K_outer is changed.' }, width)}
    ${(!isInterrupted || campaign.pause) && control(links, { id: 'turn', fixed, ...turn })}
    ${control(links, { id: 'stop', route: ['POST', 'campaign/stop'], fixed, button: 'Stop', done: 'Stopped.', ask })}</div>`
}

export function excludeControl({ puzzle, excluded }: Puzzle, links: Links): Content {
  const fixed = { puzzles: [puzzle], undo: excluded, reason: 'Asked for on the dashboard.' }
  const done = excluded ? `${puzzle} counts again.` : `${puzzle} is out of learning, counts and exports.`
  return control(links, {
    id: 'exclude',
    route: ['POST', 'exclude'],
    fixed,
    button: excluded ? 'Put back' : 'Exclude',
    done,
  })
}

export function memoryPage({ text, notes }: { text: string; notes: string[] }, links: Links): Markup {
  const field = html`<label class="whole">memory.md<textarea id="memory-text" name="text" rows="24" spellcheck="false">${text}</textarea></label>`
  const action: Action = {
    id: 'memory',
    route: ['PUT', 'memory'],
    fixed: { base: text },
    button: 'Save',
    done: 'Saved. The next round heeds it.',
  }
  return html`<div><h1>Memory</h1><p class="facts">What the planner has learned, and what you tell it.
      A line such as <code>avoid: service=auth-* type=HTTP*</code> or <code>prefer: family=dns</code> steers it.</p></div>
    ${notes.length > 0 && card('Not understood', '', html`<ul>${notes.map((note) => html`<li>${note}</li>`)}</ul>`, 'alert')}
    <section class="card" id="memory-card">${control(links, action, field)}</section>`
}
