import { relative } from 'node:path'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

/** End-to-end files go first. By size, which is all that a fresh clone knows, some of the longest would run last and alone. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      relative(this.ctx.config.root, moduleId).startsWith('test') ? 0 : 1
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b))
  }
}
