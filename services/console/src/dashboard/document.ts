import { createHash } from 'node:crypto'
import { liveScript } from './live-script.ts'
import { type Content, html, type Markup } from './markup.ts'
import { pointingStyles } from './puzzle/graph-drawing.ts'
import { styles } from './styles.ts'

export const morphScript = '/assets/idiomorph.js'
const scriptHash = createHash('sha256').update(liveScript.text).digest('base64')
const inertPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
export const pagePolicy = `${inertPolicy}; script-src 'self' 'sha256-${scriptHash}'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'`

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
  /** The command that serves the pages again once this console has gone. */
  reopenWith?: string | undefined
  /** A report shows one of its pages at a time, with no script. */
  report?: boolean
}

export function page(content: Content, id = 'page', caseId?: string): Markup {
  return html`<div class="page" id="${id}" ${caseId && html`data-case="${caseId}"`}>${content}</div>`
}

export function documentOf(frame: Frame, pages: Content): string {
  const { title, home, system, simulated, nav, events, report } = frame
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
    ${report && html`<meta http-equiv="Content-Security-Policy" content="${inertPolicy}">`}
    <title>${title}${simulated && ' (simulated)'} · stumper</title><link rel="icon" href="data:,">${styles}${pointingStyles}</head>
    <body><header><div>
      <a class="brand" href="${home}">stumper${system && html`<span class="soft"> / </span>${system}`}</a>
      <nav aria-label="Pages">${nav.map(({ label, href, current }) => html`<a href="${href}" ${current && html`aria-current="page"`}>${label}</a>`)}</nav>
      ${simulated && html`<span class="pill simulated" title="These figures come from the sandbox, not from a cluster.">Simulated data</span>`}
      ${events && html`<span id="live" data-events="${events}" data-puzzle="${frame.puzzle}"></span>`}
    </div></header>
    ${
      events &&
      html`<aside class="notices" aria-label="Notices"><p id="offline" role="alert" hidden>The console does not answer, so this page may be out of date.
        ${frame.reopenWith && html`To serve it again: <code>${frame.reopenWith}</code>`}</p><p id="notice" role="status"></p></aside>`
    }
    <main class="${report && 'report'}">${pages}</main>
    <footer>${simulated && 'Every figure here is simulated: it comes from the sandbox, not from a cluster.'}</footer>
    ${events && html`<script src="${morphScript}"></script><script>${liveScript}</script>`}</body></html>`.text
}
