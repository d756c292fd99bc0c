// Builds the page inside its element. `workspace/` is the logic and knows no browser, `session/` keeps it in step with
// the server and the storage in `io/`, and each of the `views/` draws a part of it.

import { connect } from "./io/server.js";
import { startReading } from "./session/asking.js";
import { startEditing } from "./session/editing.js";
import { startFinishing } from "./session/finishing.js";
import { startKeeping } from "./session/keeping.js";
import { startSearching } from "./session/searching.js";
import { allViews, onChange, set, state } from "./session/state.js";
import { startAdding } from "./views/adding.js";
import { startAnswer } from "./views/answer.js";
import { startAsking } from "./views/asking.js";
import { keepColours } from "./views/colours.js";
import { $$, attach, icon } from "./views/dom.js";
import { startEditor } from "./views/editor.js";
import { startExamples } from "./views/examples.js";
import { startLesson } from "./views/lesson.js";
import { startNotices } from "./views/notices.js";
import { startPairs } from "./views/pairs.js";
import { startPanels } from "./views/panels.js";
import { startPhoto } from "./views/photo.js";
import { startSaving } from "./views/saving.js";
import { startStrip } from "./views/strip.js";
import { startSuggestions } from "./views/suggestions.js";
import { wireTabs } from "./views/tabs.js";
import { startWindow } from "./views/window.js";
import { startWords } from "./views/words.js";
import { askedNames } from "./workspace/question.js";

const SOURCES = ["page.html", "styles/base.css", "styles/stage.css", "styles/find.css", "styles/teach.css"];
const CLICK_DUE = 400; // milliseconds after a release; none comes if the pointer has left the button

/** Nothing is drawn while a button is held down: if it moved, its click would be lost. */
function drawOnChange(element, draw) {
  let held = false;
  let timer;
  const release = () => {
    if (!held) return;
    held = false;
    set();
  };
  element.addEventListener("pointerdown", (event) => {
    clearTimeout(timer);
    held = event.button === 0 && event.composedPath().some((node) => node.matches?.("button"));
  });
  for (const name of ["click", "pointercancel", "contextmenu"]) addEventListener(name, release);
  addEventListener("pointerup", () => {
    timer = setTimeout(release, CLICK_DUE);
  });
  onChange(() => held || draw());
}

function startViews() {
  const { stage, draw: drawPhoto } = startPhoto();
  const everywhere = [wireTabs("tab"), startNotices()];
  const tabs = {
    find: [
      startAsking(),
      startExamples(),
      startAdding(),
      drawPhoto,
      startEditor(stage),
      startAnswer(),
      startSuggestions(),
      startPanels(stage),
      startSaving(),
      startStrip(),
    ],
    teach: [startWords(), startPairs(), startLesson()],
    how: [],
  };
  return () => {
    const { workspace } = state;
    keepColours([
      ...new Set([
        ...askedNames(workspace),
        ...allViews().flatMap(({ names }) => names),
        ...workspace.taught.map(({ word }) => word),
      ]),
    ]);
    for (const draw of [...everywhere, ...tabs[state.tab]]) draw();
  };
}

export async function start(element, root) {
  const fetchText = async (name) => (await fetch(new URL(name, import.meta.url))).text();
  try {
    const [[html, ...styles]] = await Promise.all([Promise.all(SOURCES.map(fetchText)), connect(root), startKeeping()]);
    const page = element.attachShadow({ mode: "open" });
    page.innerHTML = `<style>${styles.join("")}</style>${html}`;
    attach(page);
  } catch (error) {
    element.textContent = `${error.message} Reload the page to try again.`;
    return;
  }
  for (const control of $$("[data-icon]")) control.prepend(icon(control.dataset.icon));
  startWindow(element);
  startSearching();
  startReading();
  startEditing();
  startFinishing();
  drawOnChange(element, startViews());
  set();
}
