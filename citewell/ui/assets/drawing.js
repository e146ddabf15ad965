// Draws the edges between nodes that the page has laid out, and follows a selected node up and down.

const MOST_EDGES_IN_BANDS = 16;
const MOST_NAMED = 12;

function animateDrawing(panel) {
  const drawing = panel.querySelector(".drawing");
  const isBanded = drawing.classList.contains("bands");
  const nodes = new Map([...drawing.querySelectorAll("[data-node]")].map((node) => [+node.dataset.node, node]));
  const paths = JSON.parse(drawing.dataset.paths);
  const parents = Map.groupBy(paths, (path) => path.at(-1));
  const children = Map.groupBy(paths, (path) => path[0]);
  const above = (id) => (parents.get(id) ?? []).map((path) => path[0]);
  const below = (id) => (children.get(id) ?? []).map((path) => path.at(-1));
  const [told, move] = [".selection span", ".selection button"].map((part) => panel.querySelector(part));
  const hint = told.textContent;
  let selected = null;
  let related = new Set(nodes.keys());

  function reach(next) {
    const found = new Set([selected]);
    for (const id of found) next(id).forEach((other) => found.add(other));
    return [...found];
  }

  function named(verb, ids) {
    const names = ids.slice(0, MOST_NAMED).map((id) => nodes.get(id).dataset.name);
    const rest = ids.length > MOST_NAMED ? ` and ${ids.length - MOST_NAMED} more` : "";
    return ids.length ? ` ${verb} ${names.join(", ")}${rest}.` : "";
  }

  function select(id) {
    selected = id;
    related = new Set(id === null ? nodes.keys() : [...reach(above), ...reach(below)]);
    for (const [each, node] of nodes) {
      node.classList.toggle("faded", !related.has(each));
      if (node.matches("button")) node.setAttribute("aria-pressed", each === id);
    }
    const { name, about } = nodes.get(id)?.dataset ?? {};
    told.textContent = name ? `${name} (${about}).${named("Reads", above(id))}${named("Feeds", below(id))}` : hint;
    if (move) {
      move.hidden = !name || nodes.get(id).matches(".exposure, .focus");
      move.dataset.action = name;
    }
    drawEdges();
  }

  function curve(path) {
    const ends = path.map((id) => nodes.get(id));
    if (isBanded) {
      const [from, to] = ends;
      const [x1, x2] = ends.map((node) => node.offsetLeft + node.offsetWidth / 2);
      const [y1, y2] = [from.offsetTop + from.offsetHeight, to.offsetTop];
      return `M${x1} ${y1} C${x1} ${y1 + 30} ${x2} ${y2 - 30} ${x2} ${y2} m-4 -6 l4 6 l4 -6`;
    }
    const steps = ends.slice(1).map((to, n) => {
      const from = ends[n];
      const [x1, x2] = [from.offsetLeft + from.offsetWidth, to.offsetLeft];
      const [y1, y2] = [from, to].map((node) => node.offsetTop + node.offsetHeight / 2);
      return `${n ? "L" : "M"}${x1} ${y1} C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2 - 6} ${y2} ${x2 - 6} ${y2} H${x2}`;
    });
    return `${steps.join(" ")} m-6 -4 l6 4 l-6 4`;
  }

  function drawEdges() {
    const few = (some) => (some?.length <= MOST_EDGES_IN_BANDS ? some : []);
    const shown = isBanded ? [...few(parents.get(selected)), ...few(children.get(selected))] : paths;
    drawing.querySelector(".edges").innerHTML = shown
      .map((path) => {
        const isFaded = !(related.has(path[0]) && related.has(path.at(-1)));
        const isAffected = nodes.get(path[0]).matches(".focus, .downstream");
        return `<path class="${isFaded ? "faded" : ""} ${isAffected ? "affected" : ""}" d="${curve(path)}"/>`;
      })
      .join("");
  }

  drawing.onclick = ({ target }) => {
    const id = target.closest(".node")?.dataset.node;
    select(id === undefined || +id === selected ? null : +id);
  };
  panel.querySelector(".find")?.addEventListener("input", ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    const found = [...nodes.values()].filter((node) => node.dataset.name.toLowerCase().includes(wanted));
    select(wanted && found.length === 1 ? +found[0].dataset.node : null);
    if (found.length !== 1) for (const node of nodes.values()) node.classList.toggle("faded", !found.includes(node));
    if (wanted && found.length) drawing.parentElement.scrollTop = found[0].offsetTop - 80;
  });

  let isCentred = false;
  const observer = new ResizeObserver(() => {
    drawEdges();
    if (isCentred || !drawing.offsetWidth) return; // a tab that is not open has no size yet
    isCentred = true;
    const [canvas, focus] = [drawing.parentElement, drawing.querySelector(".focus")];
    canvas.scrollTo(focus.offsetLeft - canvas.clientWidth / 3, focus.offsetTop - canvas.clientHeight / 3);
  });
  observer.observe(drawing);
  return observer;
}
