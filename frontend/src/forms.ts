import { errorMessage, on } from "./dom";

export function enableForms(): void {
  on("submit", "form[data-confirm]", (form, event) => {
    if (!confirm(form.dataset.confirm)) event.preventDefault();
  });
  on<"focusin", HTMLInputElement>("focusin", "input[data-select]", (input) => input.select());
  on("click", "button[data-delete]", async ({ dataset }) => {
    if (!confirm(dataset.confirm)) return;
    const response = await fetch(dataset.delete ?? "", { method: "DELETE" }).catch(() => Response.error());
    if (response.ok) location.assign(dataset.then ?? "");
    else alert(errorMessage(response.status, await response.text()));
  });
}
