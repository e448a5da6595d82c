// Sends photos one by one, so that a bad file costs the others nothing.

import { call, fileBody, pause } from "./api.js";
import { droppedFiles, pickedFiles } from "./dropped_files.js";
import { FilingList } from "./filing.js";
import { $, element, pageState, plural } from "./page.js";

const AT_ONCE = 3;

const { assay, unfiled } = pageState();
const filing = new FilingList(assay, unfiled);
const drop = $("#drop");
const mostBytes = Number(drop.dataset.mostBytes);
const waiting = [];
let batch = [];
let senders = 0;

function report(banner, text) {
  banner.hidden = false;
  $("ul", banner).append(element("li", { textContent: text }));
}

function showProgress() {
  const done = batch.filter((one) => one.isDone).length;
  const total = (part) => batch.reduce((sum, one) => sum + (one.file.size + 1) * part(one), 0);
  $("#sending").hidden = false;
  $("#sending label").textContent = `Sent ${done} of ${plural(batch.length, "file")}`;
  Object.assign($("#sent"), { max: total(() => 1), value: total((one) => one.sent ?? 0) });
  filing.setBusy(done < batch.length);
}

async function send(one) {
  try {
    if (one.file.size > mostBytes) throw new Error(`it is larger than ${mostBytes / 2 ** 20} MB`);
    const photo = await call("POST", `/api/assays/${assay.id}/photos`, fileBody(one.file, one.path), (sent) => {
      one.sent = sent;
      showProgress();
    });
    if (!photo.filed) filing.add(photo);
    watchForLabels();
    if (photo.duplicate) report($("#repeats"), filing.describeRepeat(one.path, photo));
  } catch (error) {
    const isNamed = error.message.includes(one.file.name);
    report($("#refused"), `${isNamed ? "" : `${one.path}: `}${error.message}.`);
  }
  Object.assign(one, { sent: 1, isDone: true });
  showProgress();
}

// Labels are read by a worker, some time after the upload.
let isWatching = false;
async function watchForLabels() {
  if (isWatching) return;
  isWatching = true;
  for (let isDone = false; !isDone; ) {
    await pause(700);
    const known = filing.photoIds();
    try {
      isDone = !senders && !(await call("GET", `/api/assays/${assay.id}/progress`)).photos_left;
      const stillUnfiled = await call("GET", `/api/assays/${assay.id}/photos`);
      for (const name of filing.follow(known, stillUnfiled)) report($("#labelled"), name);
    } catch {
      isDone = false;
    }
  }
  isWatching = false;
}
if (unfiled.length) watchForLabels();

async function sendWaiting() {
  senders += 1;
  while (waiting.length) await send(waiting.shift());
  senders -= 1;
}

function upload(files) {
  if (!files.length) return report($("#refused"), "No file was found there.");
  batch = senders ? [...batch, ...files] : files;
  waiting.push(...files);
  showProgress();
  while (senders < AT_ONCE && waiting.length) sendWaiting();
}

for (const input of [$("#files"), $("#folder")]) {
  input.onchange = () => {
    upload(pickedFiles(input.files));
    input.value = "";
  };
}
addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
addEventListener("dragleave", () => drop.classList.remove("over"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  upload(await droppedFiles(event.dataTransfer));
});
addEventListener("beforeunload", (event) => senders && event.preventDefault());
