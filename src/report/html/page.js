"use strict";
const all = (within, selector) => [...within.querySelectorAll(selector)];
const unmark = (within, name) => all(within, "." + name).forEach(marked => marked.classList.remove(name));
document.body.classList.add("has-script");

// Scrolls a box, and never the page, until an element in it is in view.
function reveal(box, element) {
  if (!element) return;
  const outer = box.getBoundingClientRect(), inner = element.getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom) box.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.left < outer.left || inner.right > outer.right) box.scrollLeft += inner.left - outer.left - outer.width / 2;
}

for (const trace of all(document, ".trace")) {
  const rows = all(trace, ".step"), steps = rows.map(row => JSON.parse(row.dataset.step));
  const [header, now, source] = trace.querySelector(".panel").children;
  now.append(trace.querySelector(".state").cloneNode(true));
  unmark(now, "culprit");
  const cells = all(now, "[data-place]"), shapes = all(now, "[data-when]");

  const showState = at => {
    const values = new Map(steps.slice(0, at + 1).flatMap(step => step.changes));
    const changed = new Map(at > 0 ? steps[at].changes : []);
    for (const cell of cells) {
      const place = Number(cell.dataset.place);
      if (cell.textContent !== values.get(place)) cell.textContent = values.get(place);
      cell.classList.toggle("changed", changed.has(place));
    }
    shapes.forEach(shape => shape.classList.toggle("off", values.get(Number(shape.dataset.when)) !== shape.dataset.is));
    reveal(now, now.querySelector(".changed"));
  };

  const showSource = at => {
    const article = trace.closest("article"), lines = new Set();
    all(article, ":scope > .source").forEach(listing => { unmark(listing, "fired"); unmark(listing, "ran"); });
    const target = link => document.getElementById(link?.hash.slice(1));
    const [rule, branch] = all(rows[at], "a.line").map(target);
    for (let line = rule; line && lines.size < steps[at].lines; line = line.nextElementSibling) lines.add(line);
    lines.forEach(line => line.classList.add("fired"));
    const ran = steps[at].ran.map(id => document.getElementById(id)).filter(Boolean).sort((a, b) => a.value - b.value);
    ran.forEach(line => { line.classList.add("ran"); lines.add(line); });
    const copies = [...lines].map(line => line.cloneNode(true));
    copies.forEach(copy => copy.removeAttribute("id"));
    source.replaceChildren(...copies);
    source.scrollTop = 0;
    reveal(source, copies[[...lines].indexOf(branch)]);
  };

  const select = at => {
    unmark(trace, "selected");
    rows[at].classList.add("selected");
    const title = document.createElement("h3");
    title.textContent = at === 0 ? "Initial state" : "After step " + at;
    header.replaceChildren(title, rows[at].querySelector(".caption").cloneNode(true));
    showState(at);
    showSource(at);
  };
  rows.forEach((row, at) => row.querySelector("input").addEventListener("change", () => select(at)));
  // A short trace opens at its end; a long one at the row that is in view.
  const first = rows.length <= 12 ? rows.length - 1 : 0;
  rows[first].querySelector("input").checked = true;
  select(first);
}

for (const lemmas of all(document, ".lemmas")) {
  const rows = all(lemmas, "tr[id]"), choices = all(lemmas, "select");
  const filter = () => {
    const fits = row => choices.every(choice => !choice.value || row.dataset[choice.name].split(" ").includes(choice.value));
    rows.forEach(row => { row.hidden = !fits(row); });
    lemmas.querySelector("output").textContent = rows.filter(fits).length + " of " + rows.length;
  };
  lemmas.addEventListener("change", filter);
  // A link to a lemma must find it.
  lemmas.parentElement.querySelector(".rules")?.addEventListener("click", event => {
    if (event.target.hash) { choices.forEach(choice => { choice.value = ""; }); filter(); }
  });
  filter();
}
