import { onContent } from "./dom";

export function enableLocalTimes(): void {
  onContent(() => {
    for (const time of document.querySelectorAll("time")) {
      time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    }
  });
}
