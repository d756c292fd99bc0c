import assert from "node:assert/strict";
import test from "node:test";
import {
  countOf,
  findAgain,
  leastSureFirst,
  nextToSearch,
  passes,
} from "../../../../bind/web/static/workspace/review.js";
import { downloadOf, lessonOf } from "../../../../bind/web/static/workspace/samples.js";
import { addWords, switchWord } from "../../../../bind/web/static/workspace/taught.js";
import * as change from "../../../../bind/web/static/workspace/workspace.js";
import { Desk, file, reading, square } from "./desk.js";

const cup = (confidence = 0.9) => [["cup", square(0), confidence]];
const batch = () => new Desk("a", "b", "c").ask("cup").answer("a", cup()).answer("b", []).answer("c", cup(0.45));
const pending = (work) => work.views.map((view) => view.pending);

const changes = {
  "a word": (work) => work.ask("cup", "spoon"),
  "an example": (work) => work.change(change.addExample, "cup", file("x"), null),
  "a closer look": (work) => work.change((workspace) => ({ ...workspace, closer: true })),
  "a taught word": (work) => work.change(addWords, file("tuning"), ["cup"]),
  hiding: (work) => work.change((workspace) => ({ ...workspace, saveAs: "blur" })),
};
for (const [name, apply] of Object.entries(changes)) {
  test(`${name} makes every result stale, and its boxes stay in view meanwhile`, () => {
    const work = apply(batch());
    assert.deepEqual(pending(work), [true, true, true]);
    assert.deepEqual(work.shown("a"), ["cup 0"]);
    assert.equal(countOf(work.view("a"), "cup"), null);
  });
}

test("switching a taught word off needs no new search where the earlier one is kept", () => {
  const work = batch().change(addWords, file("tuning"), ["cup"]).answer("a", []);
  assert.deepEqual(work.shown("a"), []);
  assert.deepEqual([work.change(switchWord, "cup").shown("a"), pending(work)], [["cup 0"], [false, false, false]]);
});

test("a download names the photos that have no settled answer, and claims no absence for them", () => {
  const work = batch().ask("helmet").answer("a", []).answer("b", [], false);
  const { classes, photos, skipped } = downloadOf(work.workspace, work.views, new Map([["c", "Cannot read c.jpg."]]));
  assert.deepEqual(classes, ["helmet"]);
  assert.deepEqual(photos, [{ photo: file("a"), boxes: [], deleted: [], checked: [0] }]);
  assert.deepEqual(skipped, ["b.jpg was not searched.", "Cannot read c.jpg."]);
});

test("a class that was drawn in one photo is unknown in the others, and a hidden one is left out", () => {
  const work = batch().change(change.draw, "b", "crumb", square(300));
  const { classes, photos } = downloadOf(work.workspace, work.views, new Map());
  assert.deepEqual([classes, photos[0].checked, countOf(work.view("a"), "crumb")], [["cup", "crumb"], [0], null]);
  work.change(change.toggleHidden, "Cup");
  assert.deepEqual(
    downloadOf(work.workspace, work.views, new Map()).photos.map(({ boxes }) => boxes.length),
    [0, 1, 0],
  );
});

test("a photo that was not searched is neither with nor without", () => {
  const work = batch().change(change.addPhotos, [file("d")]);
  const passing = (kind) =>
    work.views.filter((view) => passes(view, { kind, names: ["cup"] })).map(({ photo }) => photo.id);
  assert.deepEqual([passing("with"), passing("without")], [["a", "c"], ["b"]]);
});

test("a lesson takes the checked photos, with what was deleted in them", () => {
  const work = batch().change(change.draw, "a", "cup", square(300));
  work.change(change.deleteBox, "a", work.box("a", 0)).change(change.check, "a", work.view("a").boxes);
  const { classes, photos } = lessonOf(work.workspace, work.views, new Map());
  const [{ photo, boxes, deleted, checked }, ...others] = photos;
  assert.deepEqual([classes, photo, checked, others], [["cup"], file("a"), [0], []]);
  assert.deepEqual([boxes.map(({ xyxy }) => xyxy), deleted.map(({ xyxy }) => xyxy)], [[square(300)], [square(0)]]);
});

test("the closest call comes first, and checked photos last", () => {
  const work = batch();
  assert.deepEqual(leastSureFirst(work.views), ["c", "a", "b"]);
  assert.deepEqual(leastSureFirst(work.change(change.check, "c", work.view("c").boxes).views), ["a", "b", "c"]);
});

test("the photo in view is searched first, then those after it, and no checked one", () => {
  const work = batch();
  work.change(change.check, "c", work.view("c").boxes).change(addWords, file("tuning"), ["cup"]);
  const order = [];
  for (
    let photo = nextToSearch(work.workspace, work.views, "b");
    photo;
    photo = nextToSearch(work.workspace, work.views, "b")
  ) {
    order.push(photo.id);
    work.answer(photo.id, []);
  }
  assert.deepEqual(order, ["b", "a"]);
});

test("the selection follows a box that settles", () => {
  const work = batch();
  const selected = work.box("a", 0);
  work.answer("a", [
    ["cup", square(500), 0.9],
    ["cup", square(6), 0.8],
  ]);
  assert.deepEqual(findAgain(work.view("a").boxes, selected).xyxy, square(6));
});

test("a sample starts clean, and keeps the visitor's photos and corrections", () => {
  const work = batch().change(change.draw, "a", "crumb", square(300)).change(change.addExample, "mug", file("x"), null);
  work.change(change.toggleHidden, "cup").change(change.addSample, file("cat"), "eye", reading("eye"));
  const { photos, examples, hidden, text } = work.workspace;
  assert.deepEqual([photos.map(({ id }) => id), examples, hidden, text], [["a", "b", "c", "cat"], [], [], "eye"]);
  assert.equal(photos[0].corrections.length, 1);
});

test("a sample that was only looked at makes way with its words, and a corrected one stays", () => {
  const sample = () => new Desk().change(change.addSample, file("cat"), "eye", reading("eye"));
  const { photos, text } = sample().change(change.addPhotos, [file("a"), file("a")]).workspace;
  assert.deepEqual([photos.map(({ id }) => id), text], [["a"], ""]);
  assert.equal(
    sample()
      .change(change.draw, "cat", "eye", square(0))
      .change(change.addPhotos, [file("a")]).workspace.photos.length,
    2,
  );
});
