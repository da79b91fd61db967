import { Counter, Histogram, type Registry } from 'prom-client'

export function graderMetrics(registry: Registry) {
  const registers = [registry]
  return {
    grades: new Counter({
      name: 'stumper_grades_total',
      help: 'Grades written, later revisions included.',
      labelNames: ['system', 'outcome', 'hard'],
      registers,
    }),
    swept: new Counter({
      name: 'stumper_overdue_grades_total',
      help: 'Puzzles that were graded only because their deadline had passed.',
      labelNames: ['system'],
      registers,
    }),
    answers: new Counter({
      name: 'stumper_answers_total',
      help: "Opponents' answers, crashes and time-outs.",
      labelNames: ['system', 'opponent', 'status'],
      registers,
    }),
    opponentSeconds: new Histogram({
      name: 'stumper_opponent_seconds',
      help: 'Time that a command took over one puzzle.',
      labelNames: ['opponent'],
      buckets: [1, 3, 10, 30, 100, 300, 1000],
      registers,
    }),
  }
}
export type GraderMetrics = ReturnType<typeof graderMetrics>
