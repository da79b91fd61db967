/** Named shares, counted one case at a time. */
export class Scorecard {
  readonly #rows = new Map<string, { hits: number; of: number }>()

  count(name: string, hit: boolean): void {
    const { hits, of } = this.row(name)
    this.#rows.set(name, { hits: hits + Number(hit), of: of + 1 })
  }

  row(name: string): { hits: number; of: number } {
    return this.#rows.get(name) ?? { hits: 0, of: 0 }
  }

  /** Not a number when nothing was counted, which meets no target. */
  share(name: string): number {
    return this.row(name).hits / this.row(name).of
  }

  toString(): string {
    return [...this.#rows]
      .map(([name, { hits, of }]) => `${name}: ${hits}/${of}`)
      .sort()
      .join('\n')
  }
}
