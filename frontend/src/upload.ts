import { closest, errorMessage, on } from "./dom";
import { bytes } from "./format";
import { dropped, type NamedFile, named, picked, sorted } from "./gather";

function uploader(): HTMLFormElement | null {
  return document.querySelector("form[data-upload]");
}

function tell(form: HTMLFormElement, message: string, failed = false): void {
  const status = form.querySelector(".status");
  if (status) status.textContent = message;
  status?.classList.toggle("failed", failed);
  if (failed) form.querySelector("progress")?.setAttribute("hidden", "");
}

interface Accepted {
  id: string;
  wanted_sources: string[];
}

async function upload(form: HTMLFormElement, gathering: NamedFile[] | Promise<NamedFile[]>): Promise<void> {
  if (!form.reportValidity()) return;
  form.scrollIntoView({ block: "nearest" });
  tell(form, "Looking through the files…");
  const { first, sources } = await sorted(await gathering);
  const replace = form.querySelector<HTMLInputElement>("[name=replace]");
  const isAddition = replace !== null;
  if (first.length === 0 && !(isAddition && sources.length > 0)) {
    tell(form, "There is no profile or dump among these files.", true);
    return;
  }
  const project = form.querySelector<HTMLInputElement>("[name=project]")?.value.trim() ?? "";
  const target = (form.dataset.upload ?? "").replace("{project}", encodeURIComponent(project));
  const query = replace?.checked ? "?replace=true" : "";
  const answer = await send(form, target + query, first);
  if (answer.status !== 200 && answer.status !== 201) {
    tell(form, errorMessage(answer.status, answer.responseText), true);
    return;
  }

  const accepted: Accepted = JSON.parse(answer.responseText);
  const wanted = named(sources, accepted.wanted_sources);
  if (wanted.length > 0) {
    const added = await send(form, (form.dataset.files ?? "").replace("{id}", accepted.id) + query, wanted);
    // With 422, none of them was the source that the run means.
    if (added.status !== 200 && added.status !== 422) {
      tell(form, `The run is stored, but not its sources. ${errorMessage(added.status, added.responseText)}`, true);
      return;
    }
  } else if (first.length === 0) {
    tell(form, "Nothing in this run refers to these sources. Choose a file itself to add it all the same.", true);
    return;
  }
  location.assign(answer.getResponseHeader("Location") ?? "");
}

/** With XMLHttpRequest, since `fetch` does not report an upload's progress. */
function send(form: HTMLFormElement, address: string, files: NamedFile[]): Promise<XMLHttpRequest> {
  const body = new FormData();
  for (const { path, file } of files) body.append("file", file, path);
  const request = new XMLHttpRequest();
  request.open("POST", address);
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    const progress = form.querySelector("progress");
    if (progress) Object.assign(progress, { hidden: false, max: total, value: loaded });
    tell(form, loaded < total ? `Sent ${bytes(loaded)} of ${bytes(total)}` : "Linking…");
  });
  request.send(body);
  return new Promise((resolve) => request.addEventListener("loadend", () => resolve(request)));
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
