import { closest, errorMessage, on } from "./dom";
import { bytes } from "./format";
import { dropped, type NamedFile, picked, useful } from "./gather";

function uploader(): HTMLFormElement | null {
  return document.querySelector("form[data-upload]");
}

function tell(form: HTMLFormElement, message: string, failed = false): void {
  const status = form.querySelector(".status");
  if (status) status.textContent = message;
  status?.classList.toggle("failed", failed);
  if (failed) form.querySelector("progress")?.setAttribute("hidden", "");
}

async function upload(form: HTMLFormElement, gathering: NamedFile[] | Promise<NamedFile[]>): Promise<void> {
  if (!form.reportValidity()) return;
  form.scrollIntoView({ block: "nearest" });
  tell(form, "Looking through the files…");
  try {
    const files = await useful(await gathering);
    if (files.length > 0) send(form, files);
    else tell(form, "There is no profile, dump or source among these files.", true);
  } catch (error) {
    tell(form, `The files could not be read: ${error}`, true);
  }
}

/** With XMLHttpRequest, since `fetch` does not report an upload's progress. */
function send(form: HTMLFormElement, files: NamedFile[]): void {
  const body = new FormData();
  for (const { path, file } of files) body.append("file", file, path);
  const project = form.querySelector<HTMLInputElement>("[name=project]")?.value.trim() ?? "";
  const request = new XMLHttpRequest();
  request.open("POST", (form.dataset.upload ?? "").replace("{project}", encodeURIComponent(project)));
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    const progress = form.querySelector("progress");
    if (progress) Object.assign(progress, { hidden: false, max: total, value: loaded });
    tell(form, loaded < total ? `Sent ${bytes(loaded)} of ${bytes(total)}` : "Linking…");
  });
  request.addEventListener("loadend", () => {
    if (request.status === 200 || request.status === 201) {
      location.assign(request.getResponseHeader("Location") ?? "");
    } else {
      tell(form, errorMessage(request.status, request.responseText), true);
    }
  });
  request.send(body);
}

export function enableUploads(): void {
  on<"change", HTMLInputElement>("change", "form[data-upload] input[type=file]", (input) => {
    if (input.form) void upload(input.form, picked(input));
    input.value = "";
  });
  on("submit", "form[data-upload]", (_, event) => event.preventDefault());
  document.addEventListener("paste", (event) => {
    const [form, files, text] = [
      uploader(),
      [...(event.clipboardData?.files ?? [])],
      event.clipboardData?.getData("text/plain"),
    ];
    if (!form || closest(event, "input, textarea")) return;
    // One line is more likely a slip of the hand than a report.
    if (files.length === 0 && text && /\n.|<<ghc: /.test(text)) files.push(new File([text], "pasted.txt"));
    if (files.length > 0)
      void upload(
        form,
        files.map((file) => ({ path: file.name, file })),
      );
  });
  // The whole page is the target, so that a near miss does not make the browser open the file.
  document.addEventListener("dragover", (event) => {
    if (!uploader() || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    uploader()?.classList.add("dropping");
  });
  document.addEventListener("dragleave", () => uploader()?.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    const form = uploader();
    if (!form || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    form.classList.remove("dropping");
    void upload(form, dropped(event.dataTransfer));
  });
}
