// Runs a lesson, and shows how it goes and what came of it.

import { $, make, onFiles, percent, place } from "./dom.js";
import { addFiles, clearPairs, pairs, settled, usable } from "./pairs.js";
import { action, converse } from "./server.js";
import { onChange, state } from "./state.js";
import { loadTuning, useTuning } from "./tuning.js";

let running = null; // its AbortController

export async function receiveLesson(files) {
  const isTuning = ({ name }) => name.toLowerCase().endsWith(".safetensors");
  if (files.some(isTuning)) await loadTuning(files.findLast(isTuning));
  if (!files.every(isTuning)) await addFiles(files.filter((file) => !isTuning(file)));
}

function drawLoss(rounds) {
  const top = Math.max(...rounds.flat(), 1e-9);
  const steps = Math.max(...rounds.map((losses) => losses.length), 2) - 1;
  const points = (losses) => losses.map((loss, step) => `${step / steps},${1 - loss / top}`).join(" ");
  $("#loss svg").replaceChildren(...rounds.map((losses) => make("polyline", { points: points(losses) })));
  $("#loss").hidden = !rounds.length;
}

function framed(row, boxes, words, caption) {
  const frame = make("div", { class: "thumbnail" }, make("img", { src: row.thumbnail, alt: row.name }));
  for (const { word, confidence, xyxy } of boxes) {
    const tag = confidence && make("div", { class: "tags" }, make("span", {}, `${word} ${percent(confidence)}`));
    const colour = state.colours[words.indexOf(word) % state.colours.length];
    place(frame.appendChild(make("div", { class: `box${xyxy[1] < 0.12 ? " high" : ""}${xyxy[0] > 0.5 ? " rightmost" : ""}`, "--colour": colour }, tag ?? false)), xyxy);
  }
  return make("figure", {}, frame, Boolean(caption) && make("figcaption", {}, caption));
}

function drawMatches({ words, matches }, rows) {
  const strip = (word) => matches.filter((match) => match.word === word).map((match) => framed(rows[match.photo], [match], words));
  $("#matches").replaceChildren(...words.map((word) => make("div", {}, make("h3", { dir: "auto" }, word), make("div", { class: "strip" }, ...strip(word)))));
  $("#matched").hidden = !words.length;
}

function drawResult({ words, helped, verdict, notes, comparisons }, rows) {
  $("#verdict").textContent = verdict;
  $("#verdict").classList.toggle("helped", helped);
  $("#notes").replaceChildren(...notes.map((text) => make("li", {}, text)));
  $("#comparisons").replaceChildren(...comparisons.map(({ photo, before, after }) =>
    make("div", {}, framed(rows[photo], before, words, "Before"), framed(rows[photo], after, words, "After"),
      make("p", { class: "muted", dir: "auto" }, `Named: ${rows[photo].words}`))));
  $("#try-words").hidden = !words.length;
  $("#result").hidden = false;
}

const timeLeft = (seconds) =>
  seconds == null ? "" : seconds > 90 ? ` About ${Math.round(seconds / 60)} minutes left.` : ` About ${5 * Math.ceil(seconds / 5 || 1)} seconds left.`;

function report(text, share) {
  $("#lesson-status span").textContent = text;
  if (share == null) $("#lesson-status progress").removeAttribute("value");
  else $("#lesson-status progress").value = share;
}

async function teach() {
  if (state.tuning && !state.tuning.saved && !confirm("This replaces the words that you taught before and have not downloaded. Go on?")) return;
  const { signal } = (running = new AbortController());
  let outcome = null;
  let rows;
  const hear = (message) => {
    if (message.losses) drawLoss(message.losses);
    if (message.outcome) drawMatches((outcome = message.outcome), rows);
  };
  $("#result").hidden = $("#matched").hidden = $("#loss").hidden = true;
  report("Waiting for its turn…");
  drawButtons();
  $("#lesson").style.minHeight = "45vh"; // room for what is to come
  $("#lesson").scrollIntoView({ block: "nearest", behavior: "smooth" });
  try {
    const stopped = new Promise((_, reject) => signal.addEventListener("abort", reject));
    await Promise.race([settled(), stopped]);
    rows = pairs.rows;
    const words = Object.fromEntries(usable().map((row) => [row.index, row.words]));
    const progress = (text, share, message = {}) => signal.aborted || (report(text + timeLeft(message.secondsLeft), share), hear(message));
    hear(await Promise.race([converse("teach", { files: pairs.files, words }, progress, signal), stopped]));
    report(`Done. It learned from ${outcome.photos} photos.`);
  } catch (error) {
    report(outcome ? `Stopped. It keeps what it learned from ${outcome.photos} photos.` : "Stopped before it had learned anything.");
    if (!signal.aborted) throw error;
  } finally {
    running = null;
    drawButtons();
    if (outcome) drawResult(outcome, rows);
    if (outcome?.words.length) {
      const name = `${outcome.words[0].replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 40)}.tuning.safetensors`;
      await useTuning(new File([Uint8Array.from(atob(outcome.file), (letter) => letter.charCodeAt(0))], name), outcome.words);
    }
  }
}

function drawButtons() {
  $("#start-lesson").hidden = Boolean(running);
  $("#stop-lesson").hidden = $("#lesson-status progress").hidden = !running;
}

/** `tryWords` opens the Find tab, with a photo if the lesson has one to try on. */
export function startTeach(root, tryWords) {
  const asset = async (name) => new File([await (await fetch(`${root}/bind/assets/${name}`)).blob()], name, { lastModified: 0 });
  $("#choose-pairs").onclick = () => $("#pair-files").click();
  onFiles($("#pair-files"), action(receiveLesson));
  $("#example-set").onclick = action(async () => addFiles([await asset("toys.zip")]));
  $("#clear-pairs").onclick = clearPairs;
  $("#start-lesson").onclick = action(teach);
  $("#stop-lesson").onclick = () => running.abort();
  $("#try-words").onclick = action(async () => {
    const example = !state.photo && pairs.files.some(({ name }) => name === "toys.zip");
    await tryWords(state.tuning.words, example && (await asset("toys.jpg")));
  });
  const unsaved = () => (state.tuning ? !state.tuning.saved : pairs.rows.some((row) => row.typedCaption || row.typedWords));
  addEventListener("beforeunload", (event) => void ((running || unsaved()) && event.preventDefault()));
  onChange(drawButtons);
}
