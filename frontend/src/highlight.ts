// Pointing at a site, a cost centre, a band or a variable marks it wherever else it is shown.
import { closest } from "./dom";

let lit: Element[] = [];

export function light(key: string | undefined, others: Iterable<Element> = []): void {
  for (const node of lit) node.classList.remove("lit");
  lit = [...(key ? document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`) : []), ...others];
  for (const node of lit) node.classList.add("lit");
}

function follow(event: Event): void {
  const variable = closest(event, "[data-var]");
  if (variable) {
    light(undefined, variable.closest(".code")?.querySelectorAll(`[data-var="${variable.dataset.var}"]`));
  } else {
    const keyed = closest(event, "[data-key]") ?? closest(event, ".chip")?.querySelector<HTMLElement>("[data-key]");
    light(keyed?.dataset.key);
  }
}

export function enableHighlighting(): void {
  document.addEventListener("pointerover", follow);
  document.addEventListener("focusin", follow);
}
