/** Table functions that compute their rows. Every other one reaches a file, an address or a program. */
export const harmlessTableFunctions = new Set(
  'numbers numbers_mt zeros zeros_mt values SQLStandardValues view null input format generateRandom generateSeries generate_series'.split(
    ' ',
  ),
)

const statements =
  /^\(*(SELECT|WITH|INSERT INTO|CREATE (TABLE|DATABASE)|(DROP|TRUNCATE|ALTER|OPTIMIZE|RENAME) (TABLE|DATABASE)|DESCRIBE|EXISTS|SHOW|EXPLAIN|CHECK)\b/
const settingOfFile = /^(\w+_)?format_\w*(schema|template|path)|_path$/i

export const reachesThroughSetting = (name: string): boolean => settingOfFile.test(name)

/**
 * What a statement would reach outside the database, if anything. `canonical` is the statement as ClickHouse itself
 * writes it, with no comment and one spelling for each name. The database `default` shows any file as a table.
 */
export function reachOf(
  canonical: string,
  tableFunctions: ReadonlySet<string>,
  params: ReadonlyMap<string, string>,
): string | undefined {
  const code = canonical.replace(/'(?:[^'\\]|\\.)*'|`((?:[^`\\]|\\.)*)`/gs, (_, name = '') =>
    /^\w+$/.test(name) ? name : '_',
  )
  const named = code.replace(/\{(\w+):Identifier\}/g, (_, name) => params.get(`param_${name}`) ?? '')
  const names = (pattern: RegExp): string[] => [...named.matchAll(pattern)].map(([, name = '']) => name)
  if (!statements.test(named)) return 'this kind of statement'
  const [found] = [
    ...names(/(\w+)\(/g).filter(
      (name) => tableFunctions.has(name.toLowerCase()) || /^(catboost|hasColumnInTable)/.test(name),
    ),
    ...names(/\bENGINE = (\w+)/g).filter(
      (name) => !/^((Replacing|Aggregating|Summing)?MergeTree|Memory|Null|Atomic)$/.test(name),
    ),
    ...names(/\b(INTO OUTFILE|FROM INFILE|default(?=\.)|disk(?=\())/g),
    ...names(/(\w+) = /g).filter(reachesThroughSetting),
  ]
  return found
}
