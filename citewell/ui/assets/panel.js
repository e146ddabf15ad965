// Shows HTML that the server has escaped, and gives its buttons their effect.

export default function ({ data, parentElement, setTriggerValue }) {
  const panel = parentElement.querySelector(".panel");
  panel.onclick = ({ target }) => {
    const { action, cite, copy } = target.closest("button")?.dataset ?? {};
    if (action !== undefined) setTriggerValue("action", action);
    if (cite !== undefined) toggleCitation(target.closest("button"));
    if (copy !== undefined) copyText(copy, target.closest("button").querySelector("span"));
  };
  // Streamlit calls this on every run, which must not close what the reader has opened.
  if (panel.shown !== data.html) {
    panel.innerHTML = panel.shown = data.html;
    panel.observer?.disconnect();
    panel.observer = panel.querySelector(".drawing") && animateDrawing(panel);
    panel.querySelectorAll(".text.whole").forEach((text) => requestAnimationFrame(() => scrollToQuote(text)));
    if (panel.querySelector("[data-reveal]")) reveal(panel);
  }
}

function toggleCitation(button) {
  const claim = button.closest(".claim");
  const opens = button.getAttribute("aria-expanded") === "false";
  for (const each of claim.querySelectorAll(".cite")) each.setAttribute("aria-expanded", opens && each === button);
  for (const passage of claim.querySelectorAll(".passage")) {
    passage.hidden = !opens || passage.dataset.passage !== button.dataset.cite;
    if (passage.hidden) continue;
    scrollToQuote(passage.querySelector(".text"));
    passage.scrollIntoView({ block: "nearest" });
  }
}

function scrollToQuote(text) {
  text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - text.clientHeight / 4;
}

async function copyText(text, label) {
  const before = (label.dataset.before ??= label.textContent);
  label.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Copying is blocked");
  setTimeout(() => (label.textContent = before), 2000);
}

// An answer is read from its top. It arrives in pieces, so the question is held in view until the reader moves.
function reveal(panel) {
  const until = performance.now() + 1500;
  const moved = new AbortController();
  for (const name of ["wheel", "touchstart", "pointerdown", "keydown"]) {
    addEventListener(name, () => moved.abort(), { signal: moved.signal, passive: true });
  }
  (function hold() {
    if (moved.signal.aborted || performance.now() > until) return moved.abort();
    panel.scrollIntoView({ block: "start" });
    requestAnimationFrame(hold);
  })();
}
