/** What Chaos Mesh's admission webhooks and Litmus's operator demand beyond the CRDs, and the traps that they let through. */

const goDuration = /^[+-]?(\d+(\.\d+)?(ns|us|ms|s|m|h))+$/
const percent = (text) => typeof text === 'string' && /^\d+(\.\d+)?$/.test(text) && Number(text) <= 100
const positive = (value) => Number.isInteger(value) && value > 0
const narrow = (selector) => selector.namespaces?.length === 1 && Object.keys(selector.labelSelectors).length === 1
const amounts = (given) => given?.cpu && given.memory

const rules = {
  PodChaos: (spec) => ({
    'container-kill names containers': spec.action !== 'container-kill' || spec.containerNames[0],
  }),
  NetworkChaos: (spec) => ({
    'the action has its block': spec.action === 'partition' || spec[spec.action],
    'a peer is named': spec.target?.mode && narrow(spec.target.selector) && !spec.externalTargets,
    'percentages are bare strings': ['loss', 'duplicate', 'corrupt'].every(
      (key) => !spec[key] || percent(spec[key][key]),
    ),
    'correlation is a bare string': percent(spec[spec.action]?.correlation ?? '0'),
    'the rate counts kilobytes': !spec.bandwidth || /^\d+kbps$/.test(spec.bandwidth.rate),
  }),
  DNSChaos: (spec) => ({
    'patterns are full names with * only last':
      spec.patterns.length > 0 && spec.patterns.every((name) => /^[^*]+(\.[^*]+|\*)$/.test(name)),
  }),
  StressChaos: ({ stressors: { cpu, memory }, stressngStressors }) => ({
    'one stressor with workers': positive((cpu ?? memory).workers) && !stressngStressors,
    'load is a percentage': !cpu || (cpu.load >= 0 && cpu.load <= 100),
    'size has a unit': !memory || /^\d+([KMG]i?B|%)$/.test(memory.size),
  }),
  IOChaos: (spec) => ({
    'the action has its value': {
      latency: goDuration.test(spec.delay),
      fault: positive(spec.errno),
      attrOverride: spec.attr,
      mistake: positive(spec.mistake?.maxLength) && positive(spec.mistake?.maxOccurrences),
    }[spec.action],
    'percent is in range': spec.percent >= 0 && spec.percent <= 100,
  }),
  BlockChaos: (spec) => ({ 'the delay is a duration': goDuration.test(spec.delay?.latency) }),
  TimeChaos: (spec) => ({ 'the offset is a duration': goDuration.test(spec.timeOffset) }),
  KernelChaos: ({ failKernRequest: { failtype, probability } }) => ({
    'failtype and probability are in range': [0, 1, 2].includes(failtype) && probability <= 100,
  }),
  HTTPChaos: (spec) => ({
    'the port is given': positive(spec.port),
    'there is one effect': ['abort', 'delay', 'replace', 'patch'].filter((key) => spec[key]).length === 1,
    'no status filter': spec.code === undefined,
    'the method is upper case': /^[A-Z]+$/.test(spec.method ?? 'GET'),
    'the path has no placeholder': !/[{}]/.test(spec.path ?? ''),
    'the delay is a duration': goDuration.test(spec.delay ?? '1s'),
    'the body is base64': /^[A-Za-z0-9+/]+=*$/.test(spec.replace?.body ?? 'e30='),
  }),
  JVMChaos: (spec) => ({
    'the rule has a name': spec.name,
    'the action has its values': {
      latency: spec.class && spec.method && positive(spec.latency),
      return: spec.class && spec.method && spec.returnValue,
      exception: spec.class && spec.method && /^[^("]+\("[^"]*"\)$/.test(spec.exception),
      stress: Boolean(spec.cpuCount) !== Boolean(spec.memType),
      gc: true,
      mysql: ['5', '8'].includes(spec.mysqlConnectorVersion) && Boolean(spec.exception) !== Boolean(spec.latency),
    }[spec.action],
  }),
  PhysicalMachineChaos: (spec) => ({
    'the action has its block': spec[spec.action],
    'machines are selected one way': !spec.address && spec.selector.physicalMachines,
  }),
  ChaosEngine: ({
    components,
    experiments: [{ name, spec }],
    appinfo,
    chaosServiceAccount,
    terminationGracePeriodSeconds,
  }) => ({
    'its pods and its helper have time to revert':
      terminationGracePeriodSeconds > 0 &&
      spec.components.env.some((one) => one.name === 'TERMINATION_GRACE_PERIOD_SECONDS' && one.value > 0),
    'the runner has resources':
      amounts(components.runner.resources.requests) && amounts(components.runner.resources.limits),
    'the experiment has requests': amounts(spec.components.resources.requests),
    'it has limits, unless they would cap a hog of the node':
      !amounts(spec.components.resources.limits) === /^node-.*(hog|stress)$/.test(name),
    'its targets are hit together': spec.components.env.some(
      (one) => one.name === 'SEQUENCE' && one.value === 'parallel',
    ),
    'it has a duration': spec.components.env.some((one) => one.name === 'TOTAL_CHAOS_DURATION' && one.value > 0),
    'the target is whole': appinfo.appns && /^\S+=\S+$/.test(appinfo.applabel) && /^[a-z]+$/.test(appinfo.appkind),
    'it has an account': chaosServiceAccount,
  }),
}

/** The names of the rules that the resource breaks. */
export function brokenRules({ kind, spec }): string[] {
  const common =
    kind === 'ChaosEngine'
      ? {}
      : {
          'it has a duration': goDuration.test(spec.duration),
          'the mode needs no value': ['one', 'all'].includes(spec.mode),
          'the selector is narrow': kind === 'PhysicalMachineChaos' || narrow(spec.selector),
        }
  return Object.entries({ ...common, ...rules[kind](spec) }).flatMap(([rule, kept]) => (kept ? [] : [rule]))
}
