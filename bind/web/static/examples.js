// Pictures of what to find, and of what not to.

import { $, ask, make, onFiles, refill } from "./dom.js";
import { refresh } from "./search.js";
import { Photo, action } from "./server.js";
import { Stage } from "./stage.js";
import { colourOf, keyOf, onChange, state } from "./state.js";

async function thumbnail(photo, box) {
  const image = Object.assign(new Image(), { src: photo.preview });
  await image.decode();
  const [left, top, right, bottom] = (box ?? [0, 0, ...photo.size]).map((value) => (value * image.width) / photo.size[0]);
  const canvas = make("canvas", { width: Math.max(8, Math.min(120, (60 * (right - left)) / (bottom - top))), height: 60 });
  canvas.getContext("2d").drawImage(image, left, top, right - left, bottom - top, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

async function remember(name, photo, box, rejected = false) {
  state.examples.push({ name: name.trim(), photo, box, rejected, thumbnail: await thumbnail(photo, box) });
  state.hidden.delete(keyOf(name));
}

export async function addExample(name, photo, box, rejected) {
  await remember(name, photo, box, rejected);
  await refresh();
}

/** The last example's name, since the next is usually of the same thing. */
export const likelyName = () => state.examples.findLast((example) => !example.rejected)?.name ?? "my thing";

export function startExamples() {
  const stage = new Stage($("#example-stage"));
  $("#example-draw").onclick = () => stage.startDraft();
  $("#add-example").onclick = () => $("#example-files").click();
  onFiles($("#example-files"), action(async (files) => {
    const unreadable = [];
    const before = state.examples.length;
    for (const file of files) {
      const photo = await new Photo(file).open().catch((error) => void unreadable.push(error.message));
      if (!photo) continue;
      stage.show(photo);
      $("#example-name").value = likelyName();
      const answer = ask($("#example-dialog"));
      $("#example-name").select();
      if (!(await answer)) break;
      await remember($("#example-name").value.trim() || likelyName(), photo, stage.draft);
    }
    if (state.examples.length > before) await refresh();
    if (unreadable.length) throw new Error(unreadable.join(" "));
  }));

  onChange(() =>
    refill($("#examples"), state.examples.map((example) => {
      const text = example.rejected ? `not ${example.name}` : example.name;
      const remove = action(() => ((state.examples = state.examples.filter((each) => each !== example)), refresh()));
      return make("li", { "--colour": colourOf(keyOf(example.name)) },
        make("img", { src: example.thumbnail, alt: "" }),
        make("bdi", {}, text),
        make("button", { "aria-label": `Remove the example: ${text}`, onclick: remove }, "×"));
    })),
  );
}
