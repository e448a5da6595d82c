// A set's page: sends images and tables one by one, and follows a training.

import { call, fileBody, pause } from "./api.js";
import { droppedFiles, pickedFiles } from "./dropped_files.js";
import { $, $$, element, go, plural } from "./page.js";

const AT_ONCE = 3;
const TABLE = /\.(csv|tsv|xlsx)$/i;

const drop = $("#drop");
let sending = Promise.resolve();
let uploads = 0;
const said = [];

function refuse(text) {
  $("#refused").hidden = false;
  $("#refused ul").append(element("li", { textContent: text }));
}

async function send({ file, path }, ending, fields = {}) {
  const mostBytes = Number(drop.dataset.mostBytes);
  const body = fileBody(file, path);
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  try {
    if (file.size > mostBytes) throw new Error(`it is larger than ${mostBytes / 2 ** 20} MB`);
    return await call("POST", `${drop.dataset.address}/${ending}`, body);
  } catch (error) {
    refuse(`${error.message.startsWith(path) ? "" : `${path}: `}${error.message}.`);
  }
}

async function sendImages(images, folders) {
  const waiting = [...images];
  let [done, added, repeats] = [0, 0, 0];
  const sender = async () => {
    while (waiting.length) {
      const image = await send(waiting.shift(), "images", { folders });
      if (image?.duplicate) repeats += 1;
      else if (image) added += 1;
      $("#sending").hidden = false;
      $("#sending label").textContent = `Sent ${++done} of ${plural(images.length, "file")}`;
      Object.assign($("#sent"), { max: images.length, value: done });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sender));
  said.push(`Added ${plural(added, "image")}${repeats ? `; ${repeats} more were here already` : ""}.`);
}

async function sendTable(table) {
  const result = await send(table, "table");
  if (!result) return;
  said.push(`Labelled ${plural(result.labelled, "image")} from ${table.path}.`);
  if (result.missing) said.push(`It names ${plural(result.missing, "file")} that this set lacks, such as ${result.some_missing[0]}.`);
}

// Images go first, since a table can label only those that are here.
function upload(files, isTable = ({ path }) => $("#table") && TABLE.test(path)) {
  if (!files.length) return refuse("No file was found there.");
  const [tables, images] = [files.filter(isTable), files.filter((one) => !isTable(one))];
  const folders = Boolean($("#folders")?.checked) && !tables.length;
  uploads += 1;
  sending = sending.then(async () => {
    if (images.length) await sendImages(images, folders);
    for (const table of tables) await sendTable(table);
    uploads -= 1;
    if (!uploads && $("#refused").hidden) go(undefined, said.join(" "));
  });
}

if (drop) {
  for (const input of $$("input[type=file]", drop)) {
    input.onchange = () => {
      upload(pickedFiles(input.files), input.id === "table" ? () => true : undefined);
      input.value = "";
    };
    if (input.files.length) input.onchange(); // chosen before this script had loaded
  }
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, async (event) => {
      event.preventDefault();
      drop.classList.toggle("over", type === "dragover");
      if (type === "drop") upload(await droppedFiles(event.dataTransfer));
    });
  }
  addEventListener("beforeunload", (event) => uploads && event.preventDefault());
}

const banner = $("#training");
while (banner) {
  await pause(500);
  const training = await call("GET", banner.dataset.address).catch(() => undefined);
  if (!training) continue;
  $("label", banner).textContent = training.stage;
  $("progress", banner).value = training.share_done;
  if (training.pending || uploads) continue;
  if (!$("form", banner).ariaBusy) go(undefined, training.error ? undefined : "The training has ended.");
  break;
}
