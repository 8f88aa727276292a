import { closest } from "./dom";
import { hideTooltip, showTooltip } from "./tooltip";

/** Each listing carries its explanations, hidden, and its tokens refer to them by number. */
function explain(event: Event): void {
  const token = closest(event, "[data-tip]");
  const tip = token?.closest(".code")?.querySelector(".tips")?.children[Number(token.dataset.tip)];
  if (!token || !tip) {
    hideTooltip();
    return;
  }
  const box = token.getBoundingClientRect();
  showTooltip([...tip.cloneNode(true).childNodes], box.left - 14, box.bottom - 8);
}

export function enableCodeTips(): void {
  document.addEventListener("pointerover", explain);
  document.addEventListener("focusin", explain);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") hideTooltip();
  });
}
