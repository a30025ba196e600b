// Uses the report as a person would, and notes what it shows.
const all = (selector) => [...document.querySelectorAll(selector)];
const column = (index) => all("#chips tbody tr").map((row) => row.cells[index].textContent);
const type = (text) => {
  byId("search").value = text;
  byId("search").dispatchEvent(new Event("input"));
  return column(0).length;
};

found.factor = all("#headline b")[0].textContent;
found.bars = [all("#ladder .bar").length, all("#parts .bar").length];
found.listed = column(0).length;
found.drawn = ["#before div", "#after div", "#scatter circle", "#gain polyline", "#left td"].every((selector) => {
  const box = all(selector)[0].getBoundingClientRect();
  return box.width > 0 && box.height > 0;
});
found.tile = all("#before div")[0].title;
found.cell = column(2)[0];

found.opened = column(0)[0];
all("#chips tbody tr")[0].click();
found.explanation = byId("explanation").open && byId("text").textContent;
byId("explanation").close();

found.sorted = [-1, 1].map((sign) => {
  all("#chips th button")[0].click();
  return column(0).every((chip, index, chips) => index === 0 || chip - chips[index - 1] === sign);
});
found.searched = [type("no such function"), type("1")];
all("#before div")[0].click();
found.searched.push(byId("search").value === found.cell && column(0).includes(found.opened));

found.foreign = all("img, [src], [href]").length + performance.getEntriesByType("resource").length;
