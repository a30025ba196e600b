// Groth16's first phase, which every circuit shares: the powers of tau.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { cached } from "./cache.mjs";

// Enough for four blocks of SHA-256.
export const POWER = 17;
const FILE = "prepared.ptau";

export async function powersOfTau() {
  const folder = await cached(`powers-of-tau-${POWER}`, (draft) => {
    const program = ["run", "--release", "--package", "peer-arkworks", "--bin", "powers-of-tau"];
    execFileSync("cargo", [...program, "--", `${POWER}`, join(draft, FILE)], {
      cwd: new URL("..", import.meta.url),
      stdio: ["ignore", process.stderr, process.stderr],
    });
  });
  return join(folder, FILE);
}
