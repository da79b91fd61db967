import protobuf from 'protobufjs'

type Fields = Record<string, [id: number, type: string, rule?: 'repeated']>

const attributes = (id: number): Fields => ({ attributes: [id, 'KeyValue', 'repeated'] })
const pointTimes: Fields = { startTimeUnixNano: [2, 'fixed64'], timeUnixNano: [3, 'fixed64'] }

/** Each signal nests its items under a scope, and scopes under a resource. */
function envelope(signal: string, items: string, item: string): Record<string, Fields> {
  return {
    [signal]: { [`resource${signal}`]: [1, `Resource${signal}`, 'repeated'] },
    [`Resource${signal}`]: { resource: [1, 'Resource'], [`scope${signal}`]: [2, `Scope${signal}`, 'repeated'] },
    [`Scope${signal}`]: { scope: [1, 'Scope'], [items]: [2, item, 'repeated'] },
  }
}

/** The fields of OTLP that the exporter's tables keep, under the names that its JSON encoding uses. */
const messages: Record<string, Fields> = {
  AnyValue: {
    stringValue: [1, 'string'],
    boolValue: [2, 'bool'],
    intValue: [3, 'int64'],
    doubleValue: [4, 'double'],
    arrayValue: [5, 'ArrayValue'],
    kvlistValue: [6, 'KeyValueList'],
    bytesValue: [7, 'bytes'],
  },
  ArrayValue: { values: [1, 'AnyValue', 'repeated'] },
  KeyValueList: { values: [1, 'KeyValue', 'repeated'] },
  KeyValue: { key: [1, 'string'], value: [2, 'AnyValue'] },
  Resource: attributes(1),
  Scope: { name: [1, 'string'], version: [2, 'string'] },

  ...envelope('Spans', 'spans', 'Span'),
  Span: {
    traceId: [1, 'bytes'],
    spanId: [2, 'bytes'],
    traceState: [3, 'string'],
    parentSpanId: [4, 'bytes'],
    name: [5, 'string'],
    kind: [6, 'int32'],
    startTimeUnixNano: [7, 'fixed64'],
    endTimeUnixNano: [8, 'fixed64'],
    ...attributes(9),
    events: [11, 'Event', 'repeated'],
    links: [13, 'Link', 'repeated'],
    status: [15, 'Status'],
  },
  Event: { timeUnixNano: [1, 'fixed64'], name: [2, 'string'], ...attributes(3) },
  Link: { traceId: [1, 'bytes'], spanId: [2, 'bytes'], traceState: [3, 'string'], ...attributes(4) },
  Status: { message: [2, 'string'], code: [3, 'int32'] },

  ...envelope('Logs', 'logRecords', 'LogRecord'),
  LogRecord: {
    timeUnixNano: [1, 'fixed64'],
    severityNumber: [2, 'int32'],
    severityText: [3, 'string'],
    body: [5, 'AnyValue'],
    ...attributes(6),
    flags: [8, 'fixed32'],
    traceId: [9, 'bytes'],
    spanId: [10, 'bytes'],
    observedTimeUnixNano: [11, 'fixed64'],
  },

  ...envelope('Metrics', 'metrics', 'Metric'),
  Metric: {
    name: [1, 'string'],
    description: [2, 'string'],
    unit: [3, 'string'],
    gauge: [5, 'Numbers'],
    sum: [7, 'Numbers'],
    histogram: [9, 'Histogram'],
  },
  Numbers: {
    dataPoints: [1, 'NumberPoint', 'repeated'],
    aggregationTemporality: [2, 'int32'],
    isMonotonic: [3, 'bool'],
  },
  NumberPoint: { ...pointTimes, asDouble: [4, 'double'], asInt: [6, 'sfixed64'], ...attributes(7) },
  Histogram: { dataPoints: [1, 'HistogramPoint', 'repeated'], aggregationTemporality: [2, 'int32'] },
  HistogramPoint: {
    ...pointTimes,
    count: [4, 'fixed64'],
    sum: [5, 'double'],
    bucketCounts: [6, 'fixed64', 'repeated'],
    explicitBounds: [7, 'double', 'repeated'],
    ...attributes(9),
    min: [11, 'double'],
    max: [12, 'double'],
  },
}

const root = new protobuf.Root()
for (const [name, fields] of Object.entries(messages)) {
  // Edition proto2 keeps a zero or a false that was sent, which an attribute's value needs.
  const described = Object.entries(fields).map(([field, [id, type, rule]]) => [field, { id, type, rule }])
  const type = { edition: 'proto2', fields: Object.fromEntries(described) }
  root.add(protobuf.Type.fromJSON(name, type))
}

export type OtlpSignal = 'traces' | 'logs' | 'metrics'
const requestTypes: Record<OtlpSignal, string> = { traces: 'Spans', logs: 'Logs', metrics: 'Metrics' }

/** An export request in the shape of its JSON encoding, but with bytes where that has hex or base64. */
export function decodeProtobuf(signal: OtlpSignal, body: Uint8Array): unknown {
  const type = root.lookupType(requestTypes[signal])
  return type.toObject(type.decode(body), { longs: String })
}
