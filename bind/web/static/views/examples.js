// Pictures of what to find, and of what not to.

import { about } from "../io/server.js";
import { takeFile } from "../session/adding.js";
import { loadPicture, PREVIEW, pictureOf } from "../session/pictures.js";
import { commit, currentView, state } from "../session/state.js";
import { action } from "../session/tasks.js";
import { moved, stretched, toUnit } from "../workspace/geometry.js";
import { classOf, examplesInUse } from "../workspace/question.js";
import { addExample, changeExample, removeExample } from "../workspace/workspace.js";
import { colourOf } from "./colours.js";
import { showDialog } from "./dialogs.js";
import { $, fill, iconButton, make, onFiles, place } from "./dom.js";
import { ARROWS } from "./keys.js";
import { Stage } from "./stage.js";

const SIDE = 480; // of the picture that a chip is cut from
let stage;
let scene;

function showBox(xyxy) {
  scene.box = xyxy;
  stage.show({ ...scene, boxes: xyxy ? [{ id: "draft", kind: "draft", xyxy, active: true, inert: true }] : [] });
}

/** -> `{ name, box }`, or null if the visitor cancels. */
async function askFor(photo, name, box) {
  scene = { id: photo.id, ...(await loadPicture(photo, PREVIEW)) };
  showBox(box);
  const input = Object.assign($("#example-name"), { value: name, autofocus: true, onfocus: () => input.select() });
  return (await showDialog($("#example-dialog"))) ? { name: input.value.trim() || name, box: scene.box } : null;
}

async function addExamples(blobs) {
  const faults = [];
  for (const blob of blobs) {
    const { examples } = state.workspace;
    if (examples.length >= about.limits.examples)
      throw new Error(`The page takes ${about.limits.examples} examples at a time.`);
    const photo = takeFile(blob);
    // The next example is usually of the same thing.
    const name = examples.findLast(({ rejected }) => !rejected)?.name ?? "my thing";
    const answer = await askFor(photo, name, null).catch((error) => void faults.push(error.message));
    if (answer === null) break;
    if (answer)
      commit(`add an example of “${answer.name}”`, addExample(state.workspace, answer.name, photo, answer.box));
  }
  if (faults.length) throw new Error(faults.join(" "));
}

async function revise(example, subject) {
  const answer = await askFor(example.photo, example.name, subject);
  if (!answer || (answer.name === example.name && answer.box === subject)) return;
  commit("change an example", changeExample(state.workspace, example.id, answer));
}

/** The part of a picture that a box holds. */
function cutOut({ url, size }, xyxy) {
  const [left, top, right, bottom] = toUnit(xyxy, size);
  const image = place(
    make("img", { src: url, alt: "" }),
    toUnit([-left, -top, 1 - left, 1 - top], [right - left, bottom - top]),
  );
  return make(
    "span",
    { class: "subject", "--shape": Math.min(2.5, Math.max(0.5, (xyxy[2] - xyxy[0]) / (xyxy[3] - xyxy[1]))) },
    image,
  );
}

function chip({ example, subject }) {
  const text = example.rejected ? `not this ${example.name}` : example.name;
  const picture = pictureOf(example.photo, SIDE);
  const parts = [picture && cutOut(picture, subject ?? [0, 0, ...picture.size]), make("bdi", {}, text)];
  const title = "See or change the box that was taken";
  return make(
    "li",
    { "--colour": colourOf(classOf(state.workspace, example)), class: example.rejected ? "rejected" : "" },
    ...(example.rejected
      ? parts
      : [make("button", { type: "button", title, onclick: action(() => revise(example, subject)) }, ...parts)]),
    iconButton("close", `Remove the example: ${text}`, () =>
      commit("remove an example", removeExample(state.workspace, example.id)),
    ),
  );
}

export function startExamples() {
  stage = new Stage($("#example-stage"), { drawn: showBox, clicked: () => showBox(null) });
  $("#example-draw").onclick = () => {
    showBox(stage.starter);
    $("#example-stage").focus();
  };
  $("#example-stage").onkeydown = (event) => {
    const by = scene.box && ARROWS[event.key]?.map((sign) => 0.01 * sign * Math.max(...scene.size));
    if (!by) return;
    event.preventDefault();
    showBox(event.shiftKey ? stretched(scene.box, [2, 3], by, scene.size) : moved(scene.box, by, scene.size));
  };
  $("#add-example").onclick = () => $("#example-files").click();
  onFiles($("#example-files"), action(addExamples));

  return () => {
    const view = currentView();
    const subjects = view?.answered ? view.result.subjects : [];
    const entries = examplesInUse(state.workspace).map((example, index) => ({
      example,
      subject: subjects[index] ?? example.box,
    }));
    const loaded = entries.map(({ example }) => Boolean(pictureOf(example.photo, SIDE)));
    fill(
      $("#examples"),
      [entries, loaded, entries.map(({ example }) => colourOf(classOf(state.workspace, example)))],
      () => entries.map(chip),
    );
  };
}
