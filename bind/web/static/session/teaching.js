// Lessons, and the words that they and saved files add.

import { Fault, fromBase64, keepFile } from "../io/files.js";
import { call, download } from "../io/server.js";
import { usableRows } from "../workspace/captions.js";
import { counted, keyOf, quoted } from "../workspace/names.js";
import { tuningOf } from "../workspace/question.js";
import { lessonOf } from "../workspace/samples.js";
import { addWords, clashes } from "../workspace/taught.js";
import { takeFile } from "./adding.js";
import { ask } from "./asking.js";
import { caughtUp } from "./captioning.js";
import { allViews, commit, noteFault, offerUndo, set, state } from "./state.js";
import { isStopped, task } from "./tasks.js";

/** The latest lesson: whether it is `running`, its `losses`, its last round's `outcome`, how it was `ended`,
 * and, if it was from corrections, its `photos`. */
export const lesson = { running: false, losses: [], outcome: null, ended: null, photos: null };

const timeLeft = (seconds) =>
  seconds === null
    ? ""
    : seconds > 90
      ? ` About ${Math.round(seconds / 60)} minutes left.`
      : ` About ${5 * Math.ceil(seconds / 5 || 1)} seconds left.`;

/** `settle` asks the visitor about the names that clash -> whether the new words replace them. */
async function takeWords(file, words, doubtful, settle) {
  const kept = doubtful.length && !(await settle(doubtful)) ? doubtful : [];
  const added = words.filter((word) => !kept.includes(word));
  commit(`teach ${quoted(added)}`, addWords(state.workspace, file, added));
  return added;
}

export async function loadTuning(blob, settle) {
  const file = takeFile(blob);
  const earlier = tuningOf(state.workspace.taught.map((entry) => ({ ...entry, on: true })));
  const { words, different } = await task("Reading the words…", (options) =>
    call("tuning", { file, tuning: earlier }, options),
  );
  const added = await takeWords(file, words, different, settle);
  if (added.length) offerUndo(`It knows ${quoted(added)} now.`);
}

export function saveTuning() {
  const tuning = tuningOf(state.workspace.taught.map((entry) => ({ ...entry, on: true })));
  return task("Making the file…", (options) => download("taught", { tuning }, options));
}

/** Each round's outcome comes as it is made, so that Stop keeps the last. */
async function follow(name, fieldsNow, options) {
  const hear = ({ losses, outcome }) => Object.assign(lesson, losses && { losses }, outcome && { outcome });
  const progress = (message) => {
    hear(message);
    options.progress({ ...message, progress: message.progress + timeLeft(message.secondsLeft ?? null) });
  };
  for (;;) {
    try {
      return hear(await call(name, await fieldsNow(), { ...options, progress }));
    } catch (error) {
      const skippable = error instanceof Fault && name === "learn" && !state.faults.has(error.file.id);
      if (!skippable) throw error;
      noteFault(error.file, error.message);
    }
  }
}

/** A lesson gives only the words that it did no worse with than those switched on. Of the others it knows nothing. */
async function teach(name, fieldsNow, settle) {
  if (lesson.running) return;
  Object.assign(lesson, { running: true, losses: [], outcome: null, ended: null, photos: null });
  const error = await task("Starting the lesson…", (options) => follow(name, fieldsNow, options)).then(
    () => null,
    (failure) => failure,
  );
  const { outcome } = lesson;
  Object.assign(lesson, { running: false, ended: error ? "stopped" : "done" });
  set();
  if (outcome) {
    const compared = error ? [] : tuningOf(state.workspace.taught).flatMap(({ words }) => words);
    const doubtful = clashes(state.workspace, outcome.words).filter((word) => !compared.includes(word));
    const file = outcome.words.length > 0 && keepFile(new File([fromBase64(outcome.file)], "lesson.safetensors"));
    if (file) await takeWords(file, outcome.words, doubtful, settle);
    const stopped = error ? `Stopped after ${counted(outcome.photos, "photo")}. ` : "";
    if (state.tab !== "teach")
      set({
        notice: { text: stopped + outcome.verdict, button: { text: "See more", work: () => set({ tab: "teach" }) } },
      });
  } else if (isStopped(error)) set({ notice: { text: "Stopped before it had learned anything." } });
  if (error && !isStopped(error)) throw error;
}

export async function learnFromCorrections(settle) {
  await teach(
    "learn",
    () => {
      const { workspace, faults } = state;
      const fields = lessonOf(workspace, allViews(), faults);
      if (!fields.photos.length)
        throw new Error("Check a few photos first: put their boxes right, and press “Looks right”.");
      lesson.photos = fields.photos.map(({ photo }) => photo);
      return { ...fields, tuning: tuningOf(workspace.taught) };
    },
    settle,
  );
  // A taught "people without helmet" is one name, which the question that it came from does not hold word for word.
  const { reading, taught } = state.workspace;
  const learned = ({ name, plain }) => !plain && taught.some(({ word, on }) => on && keyOf(word) === keyOf(name));
  if (reading.targets.some(learned)) await ask(reading.targets.map(({ name }) => name).join(", "));
}

export function learnFromCaptions(settle) {
  return teach(
    "teach",
    async () => {
      await caughtUp();
      const { workspace } = state;
      const photos = usableRows(workspace).map(({ key, words, pins }) => ({ key, words, pins }));
      return { files: workspace.captions.files, photos, tuning: tuningOf(workspace.taught) };
    },
    settle,
  );
}
