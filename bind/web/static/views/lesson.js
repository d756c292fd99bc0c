// How a lesson goes, and what came of it.

import { addSample } from "../session/adding.js";
import { ask } from "../session/asking.js";
import { loadPicture } from "../session/pictures.js";
import { allViews, commit, set, state } from "../session/state.js";
import { action } from "../session/tasks.js";
import { learnFromCaptions, learnFromCorrections, lesson } from "../session/teaching.js";
import { swapMatches } from "../workspace/captions.js";
import { counted } from "../workspace/names.js";
import { colourOf } from "./colours.js";
import { $, $$, button, fill, make, place, showImage, update } from "./dom.js";
import { EXAMPLE_SET, rowImage } from "./pairs.js";
import { settleClash } from "./words.js";

const SIDE = 480;
const EXAMPLE_PHOTO = "toys.jpg";
const outcomes = new WeakMap(); // numbers them, which spares comparing their contents
let made = 0;

/** A lesson's photo is a row's key, or a place among the photos that were sent. */
function imageOf(photo) {
  if (typeof photo === "string") return rowImage(photo);
  const image = make("img", { alt: "" });
  loadPicture(lesson.photos[photo], SIDE).then(
    ({ url }) => showImage(image, url),
    () => {},
  );
  return image;
}

function framed(photo, boxes, caption) {
  const frames = boxes.map(({ word, xyxy }) => place(make("div", { class: "box", "--colour": colourOf(word) }), xyxy));
  return make(
    "figure",
    {},
    make("div", { class: "thumbnail" }, imageOf(photo), ...frames),
    caption && make("figcaption", {}, caption),
  );
}

/** Its rivals are the other words' matches in the same photo. */
function match({ word, photo, xyxy }, matches) {
  const rivals = matches
    .filter((other) => other.photo === photo && other.word !== word)
    .map((other) => ({ word: other.word, xyxy: other.xyxy }));
  const swap = (rival) =>
    action(() => {
      commit(`swap “${word}” and “${rival.word}”`, swapMatches(state.workspace, photo, [{ word, xyxy }, rival]));
      return learnFromCaptions(settleClash);
    });
  const known = state.workspace.captions.rows.some(({ key }) => key === photo);
  const swaps =
    known && !lesson.running
      ? rivals.map((rival) =>
          button(`No, this is ${rival.word}`, swap(rival), { class: "link", title: "Swap the two, and teach again" }),
        )
      : [];
  return framed(photo, [{ word, xyxy }], swaps.length > 0 && make("span", {}, ...swaps));
}

function galleries({ matches }) {
  return [...new Set(matches.map(({ word }) => word))].map((word) =>
    make(
      "div",
      {},
      make("h3", { dir: "auto" }, word),
      make(
        "div",
        { class: "gallery" },
        ...matches.filter((each) => each.word === word).map((each) => match(each, matches)),
      ),
    ),
  );
}

function curves(rounds) {
  const top = Math.max(...rounds.flat(), 1e-9);
  const steps = Math.max(...rounds.map((losses) => losses.length), 2) - 1;
  return rounds.map((losses) =>
    make("polyline", { points: losses.map((loss, step) => `${step / steps},${1 - loss / top}`).join(" ") }),
  );
}

async function tryWords(words) {
  const { photos, captions } = state.workspace;
  set({ tab: "find" });
  const example = photos.every(({ sample }) => sample) && captions.files.some(({ name }) => name === EXAMPLE_SET);
  await (example ? addSample(EXAMPLE_PHOTO, words.join(", ")) : ask(words.join(", ")));
}

function drawResult({ verdict, helped, notes, comparisons, words, photos }) {
  const stopped =
    lesson.ended === "stopped" ? `Stopped. It keeps what it learned from ${counted(photos, "photo")}. ` : "";
  update($("#verdict"), {
    textContent: stopped + verdict,
    className: helped ? "note helped" : helped === false ? "note warning" : "note",
  });
  $("#notes").replaceChildren(...notes.map((text) => make("li", {}, text)));
  const onward = lesson.photos
    ? button("Back to your photos", () => set({ tab: "find" }), { class: "primary" })
    : words.length > 0 &&
      button(
        "Try them in Find",
        action(() => tryWords(words)),
        { class: "primary" },
      );
  $("#result-actions").replaceChildren(...[onward].filter(Boolean));
  $("#comparisons").replaceChildren(
    ...comparisons.map(({ photo, before, after }) =>
      make("div", {}, framed(photo, before, "Before"), framed(photo, after, "After")),
    ),
  );
  $("#result").scrollIntoView({ block: "nearest" });
}

export function startLesson() {
  for (const control of $$(".learn")) control.onclick = action(() => learnFromCorrections(settleClash));
  $("#start-lesson").onclick = action(() => learnFromCaptions(settleClash));
  let [drawn, wasRunning] = [null, false];
  return () => {
    const { running, outcome, losses } = lesson;
    if (outcome && !outcomes.has(outcome)) outcomes.set(outcome, ++made);
    const checked = allViews().filter((view) => view.checked).length;
    update($("#ways .learn"), { disabled: running || !checked });
    update($("#checked-count"), { textContent: `${counted(checked, "photo")} checked` });
    update($("#start-lesson"), { disabled: running });
    update($("#result"), { hidden: running || !outcome });
    update($("#lesson"), { hidden: !running && !outcome });
    update($("#matched"), { hidden: !running && !outcome?.matches.length });
    update($("#loss"), { hidden: !losses.length });
    fill($("#matches"), [outcomes.get(outcome), running], () =>
      outcome ? galleries(outcome) : [make("p", { class: "muted" }, "It is still looking at the photos.")],
    );
    fill(
      $("#loss svg"),
      losses.map(({ length }) => length),
      () => curves(losses),
    );
    if (running && !wasRunning) $("#lesson").scrollIntoView({ block: "nearest" });
    wasRunning = running;
    if (!running && outcome && outcome !== drawn) {
      drawn = outcome;
      drawResult(outcome);
    }
  };
}
