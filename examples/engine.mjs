// A small advising engine. Try it with: stumper run shop --sandbox --rounds 2 --engine "node examples/engine.mjs"
// It takes the shortlisted faults that are likeliest to be hard, one to a service.
import { text } from 'node:stream/consumers'

const brief = JSON.parse((await text(process.stdin)).trim().split('\n').at(-1))
const room = { ...brief.room_under_caps }
const services = new Set()
const picks = []
for (const { id, family, spec } of brief.shortlist.sort((a, b) => b.prediction.hard - a.prediction.hard)) {
  if (picks.length === brief.puzzles_wanted || room[family] === 0 || services.has(spec.app)) continue
  room[family]--
  services.add(spec.app)
  picks.push({ leaves: [id] })
}
console.log(JSON.stringify({ picks }))
