// The ways in which files arrive: chosen, dropped, pasted, from the camera, or as a sample.

import { filesOf } from "../io/files.js";
import { about, assetUrl } from "../io/server.js";
import { addPhotos, addSample, someOf } from "../session/adding.js";
import { addCaptionFiles } from "../session/captioning.js";
import { currentView, state } from "../session/state.js";
import { action } from "../session/tasks.js";
import { loadTuning } from "../session/teaching.js";
import { showDialog } from "./dialogs.js";
import { $, $$, isTyping, make, onFiles, update } from "./dom.js";
import { settleClash } from "./words.js";

const isTuning = ({ name }) => name.toLowerCase().endsWith(".safetensors");

async function receive(files) {
  const rest = files.filter((file) => !isTuning(file));
  if (rest.length) await (state.tab === "teach" ? addCaptionFiles(rest) : addPhotos(rest));
  for (const file of files.filter(isTuning)) await loadTuning(file, settleClash);
}

const receiveTransfer = action(async (transfer) => {
  const { found, unreadable } = await filesOf(transfer);
  await receive(found);
  if (unreadable.length) throw new Error(`Left out, since the browser cannot read them: ${someOf(unreadable)}.`);
  if (!found.length) throw new Error("That folder is empty.");
});

async function takePhoto() {
  const stream = await navigator.mediaDevices
    ?.getUserMedia({ video: { facingMode: "environment", width: 1920 } })
    .catch(() => null);
  if (!stream) throw new Error("The camera could not be opened. Allow it in the browser, or choose a photo instead.");
  const [video, shutter] = [$("video"), $("#camera-dialog .primary")];
  shutter.disabled = true;
  Object.assign(video, { srcObject: stream, onplaying: () => update(shutter, { disabled: false }) });
  const taken = await showDialog($("#camera-dialog"));
  const canvas = make("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  for (const track of stream.getTracks()) track.stop();
  if (!taken) return;
  const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
  addPhotos([new File([blob], "camera.jpg")]);
}

export function startAdding() {
  for (const control of $$(".choose")) control.onclick = () => $("#photo-files").click();
  for (const control of $$(".camera")) control.onclick = action(takePhoto);
  onFiles($("#photo-files"), action(addPhotos));
  const take = (event, transfer) => {
    if (!transfer.files.length) return;
    event.preventDefault();
    receiveTransfer(transfer);
  };
  document.addEventListener("paste", (event) => {
    // Cells copied from a spreadsheet come with a picture of themselves; in a text field, the text is what is meant.
    if (!(isTyping(event) && event.clipboardData.getData("text/plain"))) take(event, event.clipboardData);
  });
  document.addEventListener("drop", (event) => take(event, event.dataTransfer));
  document.addEventListener("dragover", (event) => event.preventDefault());
  const tile = ([name, text], ...more) => {
    const image = make("img", { src: assetUrl(name), alt: more.length ? "" : `Example: ${text}`, draggable: false });
    return make(
      "button",
      { type: "button", title: text, onclick: action(() => addSample(name, text)) },
      image,
      ...more,
    );
  };
  const captioned = (sample) => tile(sample, make("span", {}, sample[1]));
  $("#samples").append(...about.examples.map(captioned));
  $("#sentences").append(...about.sentences.map(captioned));
  $("#more-samples").append(...about.examples.map((sample) => tile(sample)));
  return () =>
    update($("#more-samples"), {
      hidden: !currentView() || state.workspace.photos.filter(({ sample }) => !sample).length > 1,
    });
}
