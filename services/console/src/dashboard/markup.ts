/** Text that is already HTML. Only `html` makes it, so everything else that reaches a page is escaped. */
class Markup {
  readonly text: string

  constructor(text: string) {
    this.text = text
  }
}

export type { Markup }
export type Content = Markup | string | number | false | null | undefined | readonly Content[]

const entities: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' }

function textOf(content: Content): string {
  if (content instanceof Markup) return content.text
  if (content === false || content === null || content === undefined) return ''
  if (typeof content === 'object') return content.map(textOf).join('')
  if (typeof content === 'number') return String(Math.round(content * 100) / 100)
  return content.replace(/[&<>"']/g, (character) => entities[character] ?? '')
}

/** Put each attribute's value in quotes. */
export function html(literals: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(literals.map((literal, index) => literal.replace(/\n\s+/g, '\n') + textOf(values[index])).join(''))
}

export function joinedBy(separator: Content, parts: readonly Content[]): Content {
  return parts.filter(Boolean).flatMap((part, index) => (index > 0 ? [separator, part] : [part]))
}
