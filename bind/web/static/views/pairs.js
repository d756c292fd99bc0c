// The table of photos, their captions, and the words that will be taught from each.

import { asset } from "../io/server.js";
import { read } from "../io/storage.js";
import { addCaptionFiles, changeRow, readCaptions } from "../session/captioning.js";
import { commit, offerUndo, state } from "../session/state.js";
import { action } from "../session/tasks.js";
import { shownRows, usableRows } from "../workspace/captions.js";
import { EMPTY } from "../workspace/workspace.js";
import { $, fill, focused, iconButton, make, onFiles, showImage, sync, update } from "./dom.js";

export const EXAMPLE_SET = "toys.zip";

export function rowImage(key, alt = "") {
  const image = make("img", { alt });
  read(`thumbnail/${key}`).then((url) => showImage(image, url));
  return image;
}

function createRow({ key, name, fault }) {
  const remove = iconButton("bin", `Remove ${name}`, () => changeRow(`remove ${name}`, key, { removed: true }));
  if (fault) return make("li", {}, make("span", { class: "fault" }, fault), remove);
  const field = (tag, what, placeholder, fieldsFor) =>
    make(tag, {
      dir: "auto",
      maxlength: 2000,
      placeholder,
      "aria-label": `${what} of ${name}`,
      oninput: ({ target }) => changeRow(`type for ${name}`, key, fieldsFor(target.value), `${what} ${key}`),
    });
  // Words that were emptied are taken from the caption again once it is retyped.
  const caption = field("textarea", "Caption", "Caption, such as: Rex on the sofa", (value) => ({
    caption: value,
    typedCaption: true,
    typedWords: row.item.typedWords && Boolean(row.item.words.trim()),
  }));
  Object.assign(caption, { rows: 1, onchange: action(readCaptions) });
  const words = field("input", "Words", "Words to teach", (value) => ({ words: value, typedWords: true }));
  const picture = make("figure", {}, rowImage(key), make("figcaption", { title: name }, name.split("/").at(-1)));
  const row = Object.assign(make("li", {}, picture, caption, words, remove), { fields: { caption, words } });
  return row;
}

export function startPairs() {
  $("#choose-pairs").onclick = () => $("#pair-files").click();
  const add = async (files) => {
    await addCaptionFiles(files);
    $("#pairs").scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
  onFiles($("#pair-files"), action(add));
  $("#example-set").onclick = action(async () => add([await asset(EXAMPLE_SET)]));
  $("#clear-pairs").onclick = () => {
    commit("remove all captions", { ...state.workspace, captions: EMPTY.captions });
    offerUndo("Removed the photos and their captions.");
  };
  return () => {
    const { workspace } = state;
    const [rows, ready] = [shownRows(workspace), usableRows(workspace).length];
    const rest = rows.length - ready;
    const advice = rest
      ? ` ${rest} will be left out: type a caption or words to use ${rest === 1 ? "it" : "them"}.`
      : "";
    update($("#pairs"), { hidden: !workspace.captions.files.length });
    update($("#paired"), {
      textContent: `${ready} of ${rows.length} photos ${ready === 1 ? "has" : "have"} words to teach.${advice}`,
    });
    fill($("#left-out"), workspace.captions.leftOut, () =>
      workspace.captions.leftOut.map((text) => make("li", {}, text)),
    );
    sync(
      $("#pair-rows"),
      rows.map((row) => ({ ...row, id: row.key })),
      createRow,
      ({ fields }, row) => {
        for (const [name, field] of Object.entries(fields ?? {})) {
          if (field.value === row[name]) continue;
          field.value = row[name];
          if (field === focused()) field.select(); // the caption's words came just as the visitor was about to type others
        }
      },
    );
  };
}
