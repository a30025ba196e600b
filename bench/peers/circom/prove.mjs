// SHA-256 in Circom: circomlib's template, proved with snarkjs's Groth16 on BN254.
// `node prove.mjs FILE` prints the same JSON as the adapters in Rust.

import { readFileSync } from "node:fs";
import * as snarkjs from "snarkjs";

import { timed } from "./clock.mjs";
import { setUp } from "./setup.mjs";

async function answer(message, curve) {
  const { seconds, constraints, witnessGenerator, provingKey, verifyingKey } = await setUp(message.length);
  const [{ proof, publicSignals }, proving] = await timed(() =>
    snarkjs.groth16.fullProve({ message: [...message] }, witnessGenerator, provingKey),
  );
  const [accepted, verifying] = await timed(() => snarkjs.groth16.verify(verifyingKey, publicSignals, proof));
  if (!accepted) throw new Error("the proof was refused");
  return {
    setup_seconds: seconds,
    prove: proving,
    verify_seconds: verifying.seconds,
    circuit_size: constraints,
    // snarkjs writes decimal JSON. Count what arkworks counts: the three points, each compressed to one coordinate.
    proof_bytes: 2 * curve.G1.F.n8 + curve.G2.F.n8,
    digest: publicSignals.map((half) => BigInt(half).toString(16).padStart(32, "0")).join(""),
  };
}

if (process.argv.length < 3) throw new Error("name the file that holds the message");
const message = readFileSync(process.argv.at(-1));
// snarkjs builds its WebAssembly and starts its threads on first use, which no stage should be charged for.
const curve = await snarkjs.curves.getCurveFromName("bn254");
try {
  console.log(JSON.stringify(await answer(message, curve)));
} finally {
  await curve.terminate();
}
