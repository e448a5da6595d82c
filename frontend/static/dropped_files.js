// The files of a drop or a file picker, each with its path through the folders.

const isClutter = ({ path }) => /(^|\/)(\.|__MACOSX\/|thumbs\.db$|desktop\.ini$)/i.test(path);

async function* walk(entry) {
  if (entry.isFile) {
    yield { file: await new Promise((resolve, reject) => entry.file(resolve, reject)), path: entry.fullPath.slice(1) };
    return;
  }
  const reader = entry.createReader();
  // A folder is handed over a hundred entries at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const inner of batch) yield* walk(inner);
  }
}

function tidy(found) {
  return found.filter((one) => !isClutter(one)).sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
}

export function pickedFiles(files) {
  return tidy([...files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
}

export async function droppedFiles(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return pickedFiles(transfer.files);
  const found = [];
  for (const entry of entries) for await (const one of walk(entry)) found.push(one);
  return tidy(found);
}
