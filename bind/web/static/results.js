// "What it found": the boxes on the photo, their counts, their list, and what to try when there are none.

import { $, $$, make, percent, refill } from "./dom.js";
import { addExample, likelyName } from "./examples.js";
import { action, download } from "./server.js";
import { Stage } from "./stage.js";
import { boxesOf, change, classesOf, colourOf, downloadOf, edit, keyOf, modelBoxes, onChange, overlap, state } from "./state.js";

let stage;
let added = 0;
let near = null; // a miss that the visitor asked to see

/** Lights up a box wherever it appears: on the photo, in the list, and under "Where it looked". */
function light(ids = []) {
  for (const element of $$("#stage .box, #results li, #why-stage g")) {
    element.classList.toggle("lit", Boolean(element.ids?.some((id) => ids.includes(id))));
  }
}

/** Different queries that claim one box are drawn once, the better first. */
function shared(boxes) {
  const groups = [];
  for (const box of boxes) {
    const fits = (group) => overlap(group[0].xyxy, box.xyxy) > state.sameBox && group.every(({ key }) => key !== box.key);
    (groups.find(fits) ?? groups[groups.push([]) - 1]).push(box);
  }
  return groups.map((group) => ({
    id: group[0].id,
    ids: group.map(({ id }) => id),
    group,
    xyxy: group[0].xyxy,
    colour: colourOf(group[0].key),
    tags: group.map((box) => ({ colour: colourOf(box.key), text: box.drawn ? box.name : `${box.name} ${percent(box.confidence)}` })),
    editable: group.some(({ id }) => id === state.selected),
  }));
}

function row(box) {
  const button = (text, work) =>
    make("button", { "aria-label": `${text}: ${box.name}`, "data-focus": `${text} ${box.id}`, onclick: action(work) }, text);
  const rename = ({ target }) => (target.value.trim() ? setTimeout(edit, 0, box, { name: target.value.trim() }) : (target.value = box.name));
  const asked = state.photo.answer?.findings.some(({ key }) => key === box.key) && !box.was;
  const item = make("li",
    { "--colour": colourOf(box.key), onpointerenter: () => light([box.id]), onpointerleave: () => light(), onfocusin: () => light([box.id]) },
    make("input", { value: box.name, "aria-label": "Name", maxlength: 200, dir: "auto", "data-focus": box.id, onchange: rename }),
    make("span", { class: "muted" }, box.drawn ? "yours" : percent(box.confidence)),
    Boolean(asked) && button("Not this", () => addExample(box.name, state.photo, box.xyxy, true)),
    button("Resize", () => (change({ selected: box.id }), $("#stage .editable").focus())),
    button("Delete", () => edit(box, { deleted: true })));
  return Object.assign(item, { ids: [box.id] });
}

function count({ key, name }, boxes) {
  const toggle = () => (state.hidden.delete(key) || state.hidden.add(key), change());
  const attributes = { class: "count", "--colour": colourOf(key), "aria-pressed": !state.hidden.has(key), "data-focus": key, onclick: toggle };
  return make("button", attributes, make("bdi", {}, name), " ", make("b", {}, boxes.filter((box) => box.key === key).length));
}

function misses(findings) {
  const best = findings.flatMap(modelBoxes).sort((a, b) => b.confidence - a.confidence)[0];
  const names = new Intl.ListFormat("en", { type: "disjunction" }).format(findings.map(({ name }) => `“${name}”`));
  const close = best?.confidence >= 0.02;
  const showing = close && near?.id === best.id;
  const toggle = () => ((near = showing ? null : best), change());
  const tips = [close && "moving “How sure?” to the left", "a simpler word", !state.closer && "“Look closer”"].filter(Boolean);
  return make("p", { class: "miss" },
    make("b", {}, `Found no ${names}. `),
    close ? `The nearest miss is “${best.name}”, only ${percent(best.confidence)} sure. ` : "Nothing came close. ",
    close && make("button", { "data-focus": "near", onclick: toggle }, showing ? "Hide it" : "Show it"),
    ` Try ${tips.join(", ")}, or dragging a box around one.`);
}

function draw() {
  const { photo } = state;
  $("#welcome").hidden = Boolean(photo);
  $("#work").hidden = !photo;
  if (!photo) return;
  const boxes = boxesOf(photo);
  const visible = boxes.filter(({ key }) => !state.hidden.has(key));
  const empty = (photo.answer?.findings ?? []).filter(
    (finding) => !(finding.boxes[0]?.confidence >= state.threshold) && !boxes.some(({ key }) => key === finding.key),
  );
  if (!empty.flatMap(modelBoxes).some(({ id }) => id === near?.id)) near = null;
  const miss = near ? [{ ...near, ids: [], kind: "near", tags: [{ colour: "#57534e", text: `not sure: ${near.name}` }] }] : [];
  stage.show(photo, [...shared(visible), ...miss]);
  $("#draft").hidden = !stage.draft;
  const classes = classesOf([photo]);
  refill($("#counts"), classes.map((entry) => count(entry, boxes)));
  $("#names").replaceChildren(...classes.map(({ name }) => make("option", { value: name })));
  const hint = make("p", { class: "miss" }, "Type what to look for, press “What is here?”, or drag a box around something to find more like it.");
  refill($("#misses"), empty.length ? [misses(empty)] : photo.answer || boxes.length ? [] : [hint]);
  refill($("#results"), visible.map(row));
  $("#take").hidden = !photo.answer && !photo.edits.length;
  $("#undo").hidden = !photo.edits.length;
  $("[data-kind=crops]").disabled = !visible.length;
}

export function startResults() {
  stage = new Stage($("#stage"), {
    hover: (box) => light(box?.ids),
    select(box) {
      change({ selected: box?.id ?? null });
      $("#stage .editable")?.focus({ preventScroll: true });
      const item = $$("#results li").find(({ ids }) => ids[0] === box?.id);
      if (item) $("#results").scrollTop = item.offsetTop - $("#results").offsetTop - 80;
      light(box?.ids);
    },
    reshape: ({ group }, xyxy) => group.forEach((box) => edit(box, { xyxy })),
    remove: ({ group }) => group.forEach((box) => edit(box, { deleted: true })),
    draft(xyxy) {
      if (xyxy && $("#draft").hidden) $("#draft-name").value ||= classesOf([state.photo])[0]?.name ?? likelyName();
      $("#draft").hidden = !xyxy;
    },
  });
  $("#enlarge").onclick = ({ target }) => (target.ariaPressed = $("#work").classList.toggle("enlarged"));
  $("#draw").onclick = () => stage.startDraft();
  $("#draft-name").onfocus = ({ target }) => target.select();
  $("#draft-cancel").onclick = () => stage.setDraft(null);
  $("#draft").onsubmit = action((event) => {
    event.preventDefault();
    const [name, xyxy] = [$("#draft-name").value.trim() || likelyName(), stage.draft];
    stage.setDraft(null);
    state.hidden.delete(keyOf(name));
    if (event.submitter.value === "like") return addExample(name, state.photo, xyxy, false);
    edit({ id: `drawn ${++added}`, name, xyxy, confidence: 1, drawn: true }, {});
  });
  $("#undo").onclick = () => (state.photo.edits.pop(), change());
  for (const button of $$("[data-kind]")) {
    button.onclick = action(() => download(downloadOf(button.dataset.kind, [state.photo], state.hidden)));
  }
  onChange(draw);
}
