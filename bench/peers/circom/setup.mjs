// Compiles the circuit for one length of message and makes its keys, once.

import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as snarkjs from "snarkjs";

import { cached } from "./cache.mjs";
import { timed } from "./clock.mjs";
import { POWER, powersOfTau } from "./ptau.mjs";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const MODULES = join(HERE, "node_modules");

export async function setUp(messageBytes) {
  const folder = await cached(`${messageBytes}-bytes-${fingerprint()}`, async (draft) => {
    const ptau = await powersOfTau();
    const [verifyingKey, { seconds }] = await timed(() => {
      compile(messageBytes, draft);
      return makeKeys(ptau, draft);
    });
    const { nConstraints: constraints } = await snarkjs.r1cs.info(join(draft, "main.r1cs"));
    writeFileSync(join(draft, "setup.json"), JSON.stringify({ seconds, constraints, verifyingKey }));
  });
  return {
    ...JSON.parse(readFileSync(join(folder, "setup.json"))),
    // In memory, as the other systems' keys are when their clocks start.
    witnessGenerator: readFileSync(join(folder, "main_js", "main.wasm")),
    provingKey: readFileSync(join(folder, "main.zkey")),
  };
}

// Changes with the circuit and the tools' versions, so that stale keys are never used.
function fingerprint() {
  const sources = ["preimage.circom", "package-lock.json"].map((name) => readFileSync(join(HERE, name)));
  return createHash("sha256").update(Buffer.concat(sources)).digest("hex").slice(0, 8);
}

function compile(messageBytes, folder) {
  const main = `pragma circom 2.0.0;\ninclude "preimage.circom";\ncomponent main = Preimage(${messageBytes});\n`;
  const source = join(folder, "main.circom");
  writeFileSync(source, main);
  const options = ["--r1cs", "--wasm", "-l", HERE, "-l", MODULES, "-o", folder];
  execFileSync(process.execPath, [join(MODULES, "circom2", "cli.js"), source, ...options], {
    // The compiler runs under WASI, where an include is found only below the working folder.
    cwd: join(HERE, ".."),
    stdio: ["ignore", process.stderr, process.stderr],
  });
}

// Gives the verifying key, and leaves the proving key in the folder.
async function makeKeys(ptau, folder) {
  const [initial, final] = [join(folder, "initial.zkey"), join(folder, "main.zkey")];
  if ((await snarkjs.zKey.newZKey(join(folder, "main.r1cs"), ptau, initial)) === -1) {
    throw new Error(`snarkjs made no key: the circuit must fit in 2^${POWER} constraints`);
  }
  // Until someone contributes, delta is one and anybody can forge a proof.
  await snarkjs.zKey.contribute(initial, final, "bench", randomBytes(32).toString("hex"));
  rmSync(initial);
  return snarkjs.zKey.exportVerificationKey(final);
}
