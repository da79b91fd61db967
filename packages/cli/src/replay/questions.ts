import { isBenchmark, readBenchmark } from '@stumper/operations'

export interface Question {
  id: string
  datapack: string | null
  system?: string
  /** An export's own answer. A datapack carries its answer inside. */
  culprits?: string[][] | null
}

export async function questionsAt(path: string): Promise<Question[]> {
  return isBenchmark(path) ? readBenchmark(path) : [{ id: path, datapack: path }]
}
