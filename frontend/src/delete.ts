import { errorMessage, on } from "./dom";

export function enableDeleting(): void {
  on("click", "button[data-delete]", async ({ dataset }) => {
    if (!confirm(dataset.confirm)) return;
    const response = await fetch(dataset.delete ?? "", { method: "DELETE" }).catch(() => Response.error());
    if (response.ok) location.assign(dataset.then ?? "");
    else alert(errorMessage(response.status, await response.text()));
  });
}
