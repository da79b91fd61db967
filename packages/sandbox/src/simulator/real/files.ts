import { checkSystem, readDocuments } from '@stumper/cluster'
import { BadInput } from '@stumper/shared'
import { z } from 'zod'

const name = z.string().min(1)
const count = z.number().nonnegative()
const text = z.coerce
  .string()
  .nullish()
  .transform((value) => value ?? '')
const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .max(5000)
    .nullish()
    .transform((items) => items ?? [])

const observedSchema = z.object({
  system: name,
  services: z.array(name).max(1000),
  http_endpoints: list(
    z.object({ service: name, method: name.toUpperCase(), path: text, count, status: text, span_names: list(name) }),
  ),
  grpc_operations: list(z.object({ service: name, rpc_service: name, rpc_method: name, count, status: text })),
  db_operations: list(z.object({ service: name, db_system: name, db_name: text, table: text, sql_type: text, count })),
  infra_deps: list(z.object({ service: name, target: name, kind: name, system: text, count })),
  edges: list(z.object({ source: name, target: name, count, span_names: list(name) })),
})
/** aegis's summary of real traffic. */
export type Observed = z.infer<typeof observedSchema>

export async function readObserved(path: string, system: string): Promise<Observed> {
  const [observed] = await readDocuments('observed file', path, observedSchema, (source) => [JSON.parse(source)])
  if (!observed) throw new BadInput(`${path} is empty.`)
  checkSystem(observed.system, system, path)
  const rows = [
    ...observed.http_endpoints,
    ...observed.grpc_operations,
    ...observed.db_operations,
    ...observed.infra_deps,
  ]
  const named = [...rows.map((row) => row.service), ...observed.edges.flatMap((edge) => [edge.source, edge.target])]
  // A misspelt name would silently become a second service, with part of the first one's traffic.
  const stranger = named.find((service) => !observed.services.includes(service))
  if (stranger)
    throw new BadInput(`${path} names the service ${JSON.stringify(stranger)}, which is not among its "services".`)
  return observed
}
