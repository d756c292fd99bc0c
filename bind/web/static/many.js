// Many photos: one search a photo, so that other visitors get their turns, then one zip.

import { $, make, onFiles, refill } from "./dom.js";
import { hasQuestion, open, question } from "./search.js";
import { Photo, action, call, download, task } from "./server.js";
import { boxesOf, change, classesOf, downloadOf, onChange, state } from "./state.js";

let photos = [];
let run = null; // the search in progress
let showFind;

const searched = () => photos.filter((photo) => photo.answer);

export async function addMany(files) {
  const { photos: most } = state.limits;
  if (photos.length + files.length > most) throw new Error(`That makes ${photos.length + files.length} photos, and the page takes ${most} at a time.`);
  photos.push(...files.map((file) => new Photo(file)));
  change();
  if (hasQuestion() && !run) await searchMany(false);
}

export async function searchMany(again = true) {
  if (!photos.length) throw new Error("Add some photos first.");
  if (!hasQuestion()) throw new Error("Say what to look for first.");
  const asked = question();
  const mine = (run = {});
  if (again) for (const photo of photos) Object.assign(photo, { answer: null, fault: null });
  change();
  try {
    await task("Searching…", async (progress) => {
      for (const [index, photo] of photos.entries()) {
        if (run !== mine) return;
        if (photo.answer || photo.fault) continue;
        progress(`Searching photo ${index + 1} of ${photos.length}…`, index / photos.length);
        try {
          const answer = await call("search", { photo, ...asked, explain: false });
          await state.ready;
          if (run === mine) photo.answer = answer;
        } catch (error) {
          if (!error.message.startsWith("Cannot read")) throw error; // not this photo's fault, so the rest would fail too
          photo.fault = error.message;
        }
        change();
      }
    });
  } finally {
    if (run === mine) run = null;
    change();
  }
}

/** The batch's photo after the one on the stage, if that is one of them. */
const following = () => photos.includes(state.photo) && photos.slice(photos.indexOf(state.photo) + 1).find((photo) => !photo.fault);

function draw() {
  $("#next").hidden = !following();
  if ($("#many").hidden) return;
  const classes = classesOf(searched());
  const found = new Map(photos.map((photo) => [photo, boxesOf(photo)]));
  const counts = (boxes) => classes.map(({ key }) => make("td", {}, boxes.filter((box) => box.key === key).length));
  const rows = photos.map((photo, index) => {
    const check = action(() => (showFind(), open(photo)));
    const name = photo.fault ? photo.name : make("button", { title: "Check and correct its boxes", "data-focus": index, onclick: check }, photo.name);
    const note = make("td", { colspan: classes.length || 1, class: "muted" }, photo.fault ?? "not searched yet");
    return make("tr", {}, make("td", {}, name), ...(photo.answer ? counts(found.get(photo)) : [note]));
  });
  const head = make("tr", {}, make("th", {}, "Photo (press one to correct it)"), ...classes.map(({ name }) => make("th", {}, name)));
  const total = make("tr", {}, make("th", {}, "All"), ...counts([...found.values()].flat()));
  refill($("#table"), photos.length ? [head, ...(classes.length ? [total] : []), ...rows] : []);
  $("#zip").disabled = Boolean(run) || !searched().length;
  $("#stop").hidden = !run;
  $("#clear-many").hidden = !photos.length;
}

export function startMany(toFind) {
  showFind = toFind;
  $("#choose-many").onclick = () => $("#many-files").click();
  onFiles($("#many-files"), action(addMany));
  $("#next").onclick = action(() => open(following()));
  $("#stop").onclick = () => ((run = null), change());
  $("#clear-many").onclick = () => ((run = null), (photos = []), change());
  $("#zip").onclick = action(() => {
    const skipped = photos.filter((photo) => !photo.answer).map((photo) => photo.fault ?? `${photo.name} was not searched.`);
    return download({ ...downloadOf($("#format").value, searched()), skipped });
  });
  onChange(draw);
}
