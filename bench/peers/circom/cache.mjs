// Keeps what is slow to make in the workspace's target folder.

import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const CACHE = fileURLToPath(new URL("../target/circom", import.meta.url));

// The folder of this name, which `fill` makes if it is missing. It appears whole or not at all.
export async function cached(name, fill) {
  const folder = join(CACHE, name);
  if (existsSync(folder)) return folder;
  mkdirSync(CACHE, { recursive: true });
  // Beside its final place, since a rename cannot cross file systems.
  const draft = mkdtempSync(join(CACHE, "draft-"));
  try {
    await fill(draft);
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}
