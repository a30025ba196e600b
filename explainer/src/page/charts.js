// Each row has a label, a value and a caption.
function bars(target, rows) {
  const most = greatest(rows.map((row) => row.value), Number.MIN_VALUE);
  const bar = (row) => html("div", { class: "bar", style: `width: ${(100 * row.value) / most}%` });
  target.append(...rows.flatMap((row) => [html("span", {}, row.label), bar(row), html("span", {}, row.caption)]));
}

const PLOT = { left: 56, right: 570, top: 10, bottom: 230 };

// An axis from 1 to past `most`, by ratios.
function logAxis(most, title) {
  const steps = most > 200 ? [1, 3] : [1, 2, 5];
  const ticks = [1];
  while (ticks.length < 2 || ticks.at(-1) < most) {
    ticks.push(steps[ticks.length % steps.length] * 10 ** Math.floor(ticks.length / steps.length));
  }
  return { title, ticks, share: (value) => Math.log(Math.max(value, 1)) / Math.log(ticks.at(-1)) };
}

// `draw` is given the place of a point, and returns the marks.
function plot(target, across, up, draw) {
  const x = (value) => PLOT.left + across.share(value) * (PLOT.right - PLOT.left);
  const y = (value) => PLOT.bottom - up.share(value) * (PLOT.bottom - PLOT.top);
  const columns = across.ticks.flatMap((tick) => [
    svg("line", { x1: x(tick), x2: x(tick), y1: PLOT.top, y2: PLOT.bottom }),
    svg("text", { x: x(tick), y: PLOT.bottom + 18, "text-anchor": "middle" }, whole(tick)),
  ]);
  const rows = up.ticks.flatMap((tick) => [
    svg("line", { x1: PLOT.left, x2: PLOT.right, y1: y(tick), y2: y(tick) }),
    svg("text", { x: PLOT.left - 6, y: y(tick) + 4, "text-anchor": "end" }, `${tick}x`),
  ]);
  const title = svg("text", { x: (PLOT.left + PLOT.right) / 2, y: PLOT.bottom + 37, "text-anchor": "middle" }, across.title);
  const frame = { viewBox: "0 0 600 270", role: "img", "aria-label": `${up.title} against ${across.title}` };
  target.append(svg("svg", frame, ...columns, ...rows, title, ...draw(x, y)));
}

function scatter(target, chips, open) {
  const across = logAxis(greatest(chips.map((chip) => chip.instructions), 1), "instructions in a row");
  const up = logAxis(greatest(chips.map((chip) => chip.factor), 1), "factor");
  const most = greatest(chips.map((chip) => chip.saving), Number.MIN_VALUE);
  plot(target, across, up, (x, y) =>
    chips.map((chip) => {
      const r = 2.5 + 11 * Math.sqrt(Math.max(chip.saving, 0) / most);
      const label = `Chip ${chip.chip}: ${times(chip.factor)} on ${chip.instructions} instructions in ${chip.function}`;
      return svg("circle", { cx: x(chip.instructions), cy: y(chip.factor), r, onclick: () => open(chip) }, svg("title", {}, label));
    }),
  );
}

// The chips come by saving.
function gain(target, chips, total) {
  // A select's arms are reckoned at half each, so the savings add up to nearly the whole, and are scaled to it.
  const scale = (1 - total.after / total.before) / chips.reduce((sum, chip) => sum + chip.saving, 0);
  let left = 1;
  const factors = chips.map((chip) => 1 / (left -= chip.saving * scale));
  plot(target, logAxis(chips.length, "chips"), logAxis(greatest(factors, 1), "factor"), (x, y) => [
    svg("polyline", { points: factors.map((factor, index) => `${x(index + 1)},${y(factor)}`).join(" ") }),
  ]);
}
