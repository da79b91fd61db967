import fc from 'fast-check'

fc.configureGlobal({ seed: Number(process.env.STUMPER_TEST_SEED ?? 1) })
