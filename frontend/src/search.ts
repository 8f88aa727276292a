// The search dialog, which shows the hits of the run's search page while one types.
import { closest, element, on } from "./dom";

let pending: AbortController | undefined;

function open(): void {
  const dialog = document.querySelector("dialog");
  if (!dialog?.open) dialog?.showModal();
  dialog?.querySelector("input")?.select();
}

function choose(dialog: HTMLElement, step: number): void {
  const hits = [...dialog.querySelectorAll(".hits li")];
  const at = hits.findIndex((hit) => hit.classList.contains("chosen"));
  hits[at]?.classList.remove("chosen");
  const next = hits[(at + step + hits.length) % hits.length];
  next?.classList.add("chosen");
  next?.scrollIntoView({ block: "nearest" });
}

async function search(dialog: HTMLElement, text: string): Promise<void> {
  pending?.abort();
  pending = new AbortController();
  const url = new URL(dialog.dataset.search ?? "", location.href);
  url.searchParams.set("q", text);
  let hits: Element | null;
  try {
    const response = await fetch(url, { signal: pending.signal });
    hits = new DOMParser().parseFromString(await response.text(), "text/html").querySelector(".hits");
  } catch (error) {
    if (error instanceof DOMException && error.name === "AbortError") return;
    hits = null;
  }
  dialog.querySelector(".hits")?.replaceWith(hits ?? element("p", "hits muted", "The server did not answer."));
  choose(dialog, 1);
}

export function enableSearch(): void {
  on("click", "[data-open-search]", open);
  document.addEventListener("keydown", (event) => {
    const isTyping = closest(event, "input, textarea, select") !== null;
    const isShortcut = (event.key === "/" && !isTyping) || (event.key === "k" && (event.ctrlKey || event.metaKey));
    if (isShortcut && document.querySelector("dialog")) {
      event.preventDefault();
      open();
    }
  });
  on("input", "dialog", (dialog) => void search(dialog, dialog.querySelector("input")?.value ?? ""));
  on<"click", HTMLDialogElement>("click", "dialog", (dialog, event) => {
    if (event.target === dialog) dialog.close();
  });
  on<"keydown", HTMLDialogElement>("keydown", "dialog", (dialog, event) => {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") choose(dialog, event.key === "ArrowDown" ? 1 : -1);
    else if (event.key === "Enter" && closest(event, "input")) dialog.querySelector<HTMLElement>(".chosen a")?.click();
    else if (event.key === "Escape") dialog.close();
    else return;
    event.preventDefault();
  });
}
