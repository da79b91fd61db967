// A process of its own: decoding a batch takes milliseconds, which the proxies must not lose.
import { Socket } from 'node:net'
import { rpcOver } from '../rpc.ts'
import { Receiver } from './receiver.ts'

rpcOver(new Socket({ fd: 4 }), new Receiver())
