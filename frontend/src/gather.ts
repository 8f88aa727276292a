// Collects the files that a visitor drops or picks, leaving out what cannot be of use.

export interface NamedFile {
  path: string;
  file: File;
}

/** What GHC, Cabal and Stack build, and which dwarfs the dumps beside it. */
const BUILD_PRODUCTS = /\.(\w+_)?(o|hi|hie|a|so|dylib|dll|exe|rlib|haddock)$/;
const SKIPPED_FOLDERS = /(^|\/)(\.git|node_modules|__MACOSX)\//;
const READ_BY_NAME = /\.(hs|lhs|hsc|prof|hp|eventlog|ticky)$|\.dump-(simpl|stg|stg-final)$/;

/** Starts of the binary files that the server reads: eventlog, gzip, zstd, zip, UTF-16. */
const USEFUL_BINARIES = [
  [0x68, 0x64, 0x72, 0x62],
  [0x1f, 0x8b],
  [0x28, 0xb5, 0x2f, 0xfd],
  [0x50, 0x4b],
  [0xff, 0xfe],
  [0xfe, 0xff],
];

async function isUseful({ path, file }: NamedFile): Promise<boolean> {
  // A file that was picked outright is sent, so that the server can say what is wrong with it.
  if (!path.includes("/")) return true;
  if (SKIPPED_FOLDERS.test(path) || BUILD_PRODUCTS.test(path)) return false;
  if (READ_BY_NAME.test(path) || path.endsWith(".tar")) return true;
  const head = new Uint8Array(await file.slice(0, 512).arrayBuffer());
  return USEFUL_BINARIES.some((start) => start.every((byte, at) => head[at] === byte)) || !head.includes(0);
}

export async function useful(files: NamedFile[]): Promise<NamedFile[]> {
  const verdicts = await Promise.all(files.map(isUseful));
  return files.filter((_, index) => verdicts[index]);
}

export function picked(input: HTMLInputElement): NamedFile[] {
  return [...(input.files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

export async function dropped(transfer: DataTransfer): Promise<NamedFile[]> {
  // The items are gone once the event has been handled, so all are taken before the first wait.
  const found = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : file ? [{ path: file.name, file }] : [];
  });
  return (await Promise.all(found)).flat();
}

async function filesIn(entry: FileSystemEntry): Promise<NamedFile[]> {
  const path = entry.fullPath.slice(1);
  if (entry.isFile) {
    return [
      { path, file: await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)) },
    ];
  }
  if (SKIPPED_FOLDERS.test(`${path}/`)) return [];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: NamedFile[][] = [];
  for (;;) {
    // Each call gives only the next hundred entries.
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return files.flat();
    files.push(...(await Promise.all(batch.map(filesIn))));
  }
}
