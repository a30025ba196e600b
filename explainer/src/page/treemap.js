const MAPPED_FUNCTIONS = 120;
const SHADES = [[0, "#f0a58c"], [2, "#f3d193"], [4, "#cfe0a8"], [8, "#93d0bd"], [16, "#79b8de"]];
const shade = (factor) => SHADES.findLast(([least]) => (factor ?? 0) >= least)[1];

// Cuts the box across its longer side, where the items' sizes are most nearly halved.
function* tiles(items, [x, y, width, height]) {
  if (items.length === 1) return yield [items[0], [x, y, width, height]];
  const total = items.reduce((sum, item) => sum + item.size, 0);
  let [count, part] = [1, items[0].size];
  while (count < items.length - 1 && part + items[count].size / 2 < total / 2) part += items[count++].size;
  const share = part / total;
  // The map is twice as wide as it is high.
  const [first, second] = 2 * width > height
    ? [[x, y, width * share, height], [x + width * share, y, width * (1 - share), height]]
    : [[x, y, width, height * share], [x, y + height * share, width, height * (1 - share)]];
  yield* tiles(items.slice(0, count), first);
  yield* tiles(items.slice(count), second);
}

// `side` is "before" or "after".
function treemap(target, functions, side, find) {
  const items = functions.map((one) => ({ ...one, size: one[side] })).filter((one) => one.size > 0);
  items.sort((a, b) => b.size - a.size);
  const sum = (some, key) => some.reduce((total, one) => total + one[key], 0);
  const [total, rest] = [sum(items, "size"), items.splice(MAPPED_FUNCTIONS)];
  if (rest.length) {
    const factor = sum(rest, "before") / sum(rest, "after");
    items.push({ name: `${rest.length} other functions`, size: sum(rest, "size"), factor, query: "" });
  }
  for (const [item, box] of items.length ? tiles(items, [0, 0, 100, 100]) : []) {
    const [left, top, width, height] = box.map((length) => `${length}%`);
    const figures = `${percent(item.size / total)}, ${times(item.factor)}`;
    const [own, ...owners] = item.name.split("::").reverse();
    const lines = [html("b", {}, own), figures, owners.reverse().join("::")].slice(0, box[2] > 7 ? box[3] / 6.5 : 0);
    const label = lines.map((line) => html("span", {}, line));
    const tile = html("div", { title: `${item.name}\n${figures}`, onclick: () => find(item.query ?? item.name) }, ...label);
    Object.assign(tile.style, { left, top, width, height, background: shade(item.factor) });
    target.append(tile);
  }
}
