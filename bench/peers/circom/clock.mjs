// What a stage gave, and what it took. The CPU time includes that of snarkjs's worker threads.
export async function timed(stage) {
  const [wall, cpu] = [performance.now(), process.cpuUsage()];
  const result = await stage();
  const { user, system } = process.cpuUsage(cpu);
  return [result, { seconds: (performance.now() - wall) / 1e3, cpu_seconds: (user + system) / 1e6 }];
}
