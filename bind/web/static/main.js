// Builds the page inside its element, and wires up the ways in which a photo and a question arrive.

import { $, $$, ask, attach, filesOf, make, onFiles, percent } from "./dom.js";
import { startExamples } from "./examples.js";
import { addMany, searchMany, startMany } from "./many.js";
import { startResults } from "./results.js";
import { open, refresh, search, suggest } from "./search.js";
import { Photo, action, call, complain, connect } from "./server.js";
import { ARROWS } from "./stage.js";
import { change, onChange, state } from "./state.js";
import { receiveLesson, startTeach } from "./teach.js";
import { startTuning } from "./tuning.js";
import { startWhy } from "./why.js";

function showTab(name) {
  for (const tab of $$("[role=tab]")) {
    const chosen = tab.id === `tab-${name}`;
    Object.assign(tab, { ariaSelected: chosen, tabIndex: chosen ? 0 : -1 });
    $(`#${tab.getAttribute("aria-controls")}`).hidden = !chosen;
  }
  $("#asking").hidden = name === "how";
  $("#ask").hidden = $("#examples").hidden = name === "teach";
  $("#suggest").hidden = $("#suggestions").hidden = name !== "find";
  change();
}

function startTabs() {
  const tabs = $$("[role=tab]");
  for (const [index, tab] of tabs.entries()) {
    tab.onclick = () => showTab(tab.id.slice(4));
    tab.onkeydown = ({ key }) => {
      const next = ARROWS[key]?.[0] && tabs.at((index + ARROWS[key][0]) % tabs.length);
      if (next) next.focus(), next.click();
    };
  }
  showTab("find");
}

const receive = action((files) => {
  if (!files.length) throw new Error("That folder is empty.");
  if (!$("#teach").hidden || files[0].name.endsWith(".safetensors")) return receiveLesson(files);
  const many = files.length > 1 || !$("#many").hidden;
  showTab(many ? "many" : "find");
  return many ? addMany(files) : open(new Photo(files[0]));
});

async function tryWords(words, file) {
  $("#words").value = words.join(", ");
  showTab("find");
  await (file ? open(new Photo(file)) : refresh());
}

async function takePhoto() {
  const stream = await navigator.mediaDevices?.getUserMedia({ video: { facingMode: "environment", width: 1920 } }).catch(() => null);
  if (!stream) throw new Error("The camera could not be opened. Allow it in the browser, or choose a photo instead.");
  const [video, shutter] = [$("video"), $("#camera-dialog .primary")];
  shutter.disabled = true;
  Object.assign(video, { srcObject: stream, onplaying: () => (shutter.disabled = false) });
  const taken = await ask($("#camera-dialog"));
  const canvas = make("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  for (const track of stream.getTracks()) track.stop();
  if (taken) canvas.toBlob((blob) => receive([new File([blob], "camera.jpg")]), "image/jpeg", 0.95);
}

function startPhotos(root, examples) {
  for (const button of $$(".choose")) button.onclick = () => $("#photo-file").click();
  for (const button of $$(".camera")) button.onclick = action(takePhoto);
  onFiles($("#photo-file"), receive);
  const take = (event, data) => data.files.length && (event.preventDefault(), filesOf(data).then(receive));
  // Cells copied from a spreadsheet come with a picture of themselves; in a text field, the text is what is meant.
  const typing = (event) => event.composedPath()[0].matches?.("input, textarea") && event.clipboardData.getData("text/plain");
  document.addEventListener("paste", (event) => void (typing(event) || take(event, event.clipboardData)));
  document.addEventListener("drop", (event) => void take(event, event.dataTransfer));
  document.addEventListener("dragover", (event) => event.preventDefault());
  for (const [name, words] of Object.entries(examples)) {
    const src = `${root}/bind/assets/${name}`;
    const onclick = action(async () => {
      $("#words").value = words;
      await open(new Photo(new File([await (await fetch(src)).blob()], name)));
    });
    $("#samples").append(make("button", { onclick, title: words }, make("img", { src, alt: `Example: ${words}` })));
  }
}

function startAsking() {
  $("#ask").onsubmit = action((event) => (event.preventDefault(), $("#many").hidden ? search() : searchMany()));
  $("#words").onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) event.preventDefault(), $("#ask").requestSubmit();
  };
  $("#suggest").onclick = action(suggest);
  $("#closer").onclick = action(() => ((state.closer = !state.closer), refresh()));
  for (const slider of $$(".sure")) slider.oninput = () => change({ threshold: Number(slider.value) });
  onChange(() => {
    $("#closer").ariaPressed = state.closer;
    for (const slider of $$(".sure")) Object.assign(slider, { value: state.threshold }).nextElementSibling.value = percent(state.threshold);
  });
}

export async function start(element, root) {
  const [html, css] = await Promise.all(["html", "css"].map(async (kind) => (await fetch(`${root}/bind/static/page.${kind}`)).text()));
  element.style.visibility = "hidden"; // until its controls work, so that no click is lost
  attach(element.attachShadow({ mode: "open" })).innerHTML = `<style>${css}</style>${html}`;
  connect(root);
  try {
    const { examples, limits } = await call("about", {}, "Starting up…").finally(() => (element.style.visibility = ""));
    state.limits = limits;
    $("#privacy").textContent = `No other visitor can see your photos. The server deletes them ${limits.minutes} minutes after you last used them.`;
    startAsking();
    startExamples();
    startResults();
    startWhy();
    startMany(() => showTab("find"));
    startTuning();
    startTeach(root, tryWords);
    startPhotos(root, examples);
    startTabs();
    await (state.ready = call("ready", {}, "Starting up…").then(change));
  } catch (error) {
    complain(error.message);
  }
}
