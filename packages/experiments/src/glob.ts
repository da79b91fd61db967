import picomatch from 'picomatch'

export function isGlob(text: string): boolean {
  return picomatch.scan(text).isGlob
}

/** Names are not paths: a star also crosses the slash in a route or in a model's name. */
export function matchesGlob(glob: string, name: string): boolean {
  const flat = (text: string): string => text.replaceAll('/', '\u2215')
  return glob === name || glob === '*' || picomatch.isMatch(flat(name), flat(glob), { dot: true })
}
