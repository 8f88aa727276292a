import { element } from "./dom";

const GAP = 14;
const tooltip = Object.assign(element("div", "tooltip"), { role: "tooltip" });

/** Below and to the right of the point, unless that would leave the window. */
export function showTooltip(content: Node[], x: number, y: number): void {
  tooltip.replaceChildren(...content);
  document.body.append(tooltip);
  const { width, height } = tooltip.getBoundingClientRect();
  tooltip.style.left = `${Math.max(4, Math.min(x + GAP, innerWidth - width - GAP))}px`;
  tooltip.style.top = `${y + GAP + height > innerHeight ? Math.max(4, y - GAP - height - 12) : y + GAP}px`;
}

export function hideTooltip(): void {
  tooltip.remove();
}
