import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { BadInput } from '@stumper/shared'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { projectRoot } from '../../../../test/support/requirements.ts'
import { csvText, readTable } from '../files/spreadsheet.ts'
import { readAnswers } from './answer-file.ts'

const example = (name: string) => readFileSync(join(projectRoot, 'examples/answers', name), 'utf8')
const causesIn = (text: string) =>
  readAnswers(text, { opponent: 'x' }).map(({ puzzle, answer }) => [puzzle, answer?.causes])

test('the three examples say the same', () => {
  const read = (name: string) => readAnswers(example(name), {}).map(({ puzzle, answer }) => ({ puzzle, ...answer }))
  expect(read('answers.csv')).toMatchObject([
    { puzzle: 'r1p1', opponent: 'café-agent', version: '1.2', causes: ['cart', 'checkout', 'storefront'] },
    { puzzle: 'r1p2', causes: ['payment'], status: 'answered', source: 'import' },
    { puzzle: 'r1p3', causes: [], status: 'timed-out' },
  ])
  expect(read('answers.jsonl')).toEqual(read('answers.csv'))
  expect(read('answers.json')).toEqual(read('answers.csv'))
})

test.for([
  ['semicolons, a title and empty rows', 'Answers, by id\r\n;\r\nID;Root Cause\r\n;\r\nr1p1;"cart; db"\r\n\r\n'],
  ['tabs and an index column', '\tPuzzle ID\tRanking\n0\tr1p1\tcart > db\n'],
  ["Excel's hint", 'sep=;\nid;causes\nr1p1;cart|db'],
  ['an unquoted list in the last column', 'id,causes\nr1p1,cart,db\n'],
  ['spaces before quotes', 'id, causes\nr1p1, "cart, db"\n'],
  ["Python's list", `id,causes\nr1p1,"['cart', 'db']"\n`],
  ['a column a place', 'id,Top 2,Top 1,Top 3\nr1p1,db,cart,N/A\n'],
  ['a row a place', 'id,rank,service\nr1p1,2,db\nid,rank,service\nr1p1,1.0,cart\n'],
  ['a rank first, with its sign', 'rank,id,service\n#1,r1p1,cart\n#2,r1p1,db\n#2,r1p1,db\n'],
  ['a question beside the id, and the truth beside the causes', 'id,question,answer,causes\nr1p1,Why?,auth,cart|db\n'],
  ['objects in a cell', 'id,causes\nr1p1,"[{""service"":""cart"",""score"":0.9},{""service"":""db""}]"\n'],
  ['an opponent in two spellings', 'id,agent,rank,service\nr1p1,Bot,1,cart\nr1p1,ｂｏｔ,2,db\n'],
  ['markup in a fence', '```csv\nid,causes\nr1p1,"**cart**, <b>db</b>&nbsp;"\n```\n'],
  ['a bare NaN in a fence', '```\n{"id": "r1p1", "causes": ["cart", "db"], "score": NaN}\n```'],
  ['a Markdown table', '| id | causes |\n|---|---|\n| r1p1 | cart, db |\n'],
  ['a map with a comment', '// by id\n{"r1p1": ["cart", "db",],}'],
  [
    'ranked objects',
    '[{"datapack": "datapacks/r1p1/", "predictions": [{"result": "db", "rank": 2}, {"result": "cart", "rank": 1}]}]',
  ],
  ['a repeated line', '{"id": "r1p1", "causes": "cart, db"}\n\n{"ID": "r1p1", "Causes": ["cart", "db"]}\n'],
])('reads %s', ([, text]) => {
  expect(causesIn(text)).toEqual([['r1p1', ['cart', 'db']]])
})

test('an empty cell is no answer, and an empty list is one', () => {
  expect(causesIn('id,causes,answer\nr1p1,,cart\nr1p2,[],cart\n')).toEqual([
    ['r1p1', undefined],
    ['r1p2', []],
  ])
})

test.for([
  ['r1p1,cart\n', /no header/],
  ['id,answer\nr1p1,I think it is cart\n', /line 2: "I think it is cart" is no service name/],
  ['id,causes\nr1p1,cart\nr1p1,db\n', /line 2 and line 3 both answer r1p1/],
  ['id,answer,prediction\nr1p1,cart,db\n', /line 2: both "answer" and "prediction" could be/],
  ['id,root cause,top1\nr1p1,cart,db\n', /line 2: both "root_cause" and "top1" could be/],
  ['id,rank,service\nr1p1,1,cart\nr1p1,1,db\n', /line 2 and line 3 both have rank 1/],
  ['id,causes\nr1p1,cart:0.9|db:0.1\n', /"cart:0.9" is no service name/],
  [`id,causes\nr1p1,"[('cart', 0.9), ('db', 0.1)]"\n`, /"0.9" is no service name/],
  ['id,agent,causes\nr1p1,caf\uFFFD,cart\n', /line 2: It is not saved as UTF-8/],
  ['id,rank,service\nr1p1,1,\nr1p1,2,db\n', /line 3 has rank 2, and no row has x's first suspect/],
  ['id,causes,status\nr1p1,cart,db,ok\n', /line 2: .*(more cells|status)/],
  ['id,causes\nr1p1,"cart\n', /not valid CSV/],
  ['id,causes,Causes\nr1p1,a,b\n', /"causes" twice/],
  ['{"id": "r1p1", "causes": []}\n{"id": "r1p2", "cau', /Line 2 is not JSON/],
  ['[{"id": "r1p1", "culprits": [["cart"]]}]', /entry 1: it has no "causes"/],
  ['['.repeat(100_000), /nested over 64/],
  ['PK\u0003\u0004', /Save a workbook as CSV/],
] as const)('names the cause for %j', ([text, cause]) => {
  expect(() => causesIn(text)).toThrow(cause)
})

test('any text is read or refused as bad input', () => {
  const piece = fc.constantFrom(
    'id',
    'causes',
    'rank',
    '__proto__',
    'r1p1',
    ',',
    ';',
    '"',
    '\n',
    '{',
    '}',
    '[',
    ']',
    ':',
    '1',
    'null',
  )
  const texts = fc.tuple(fc.constantFrom('', 'id,causes\n', '{"id":"r1p1","causes":'), fc.array(piece), fc.json())
  fc.assert(
    fc.property(texts, ([head, pieces, json]) => {
      for (const text of [head + pieces.join(''), `${head}${json}}`, json])
        try {
          causesIn(text)
        } catch (error) {
          expect(error).toBeInstanceOf(BadInput)
        }
    }),
  )
})

test('a cell that we write is never a formula, and reads back as it was', () => {
  fc.assert(
    fc.property(fc.constantFrom('=', '+', '-', '@', 'a'), fc.stringMatching(/^[\w,;" =]*\w$/), (first, rest) => {
      const text = csvText([
        ['id', 'text'],
        ['r1p1', first + rest],
      ])
      expect(text).not.toMatch(/r1p1,"?[=+\-@]/)
      expect(readTable(text, (keys) => keys.includes('text'))?.rows[0].fields.get('text')).toBe(first + rest)
    }),
  )
})
