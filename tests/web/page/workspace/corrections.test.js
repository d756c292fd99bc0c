import assert from "node:assert/strict";
import test from "node:test";
import { sentenceOf } from "../../../../bind/web/static/workspace/review.js";
import * as change from "../../../../bind/web/static/workspace/workspace.js";
import { Desk, square } from "./desk.js";

const hats = (name, shift = 0) => [0, 200, 400].map((left) => [name, square(left + shift), 0.9]);
const desk = () => new Desk("a").ask("hard hat").answer("a", hats("hard hat"));
const threshold = (workspace, value) => ({ ...workspace, threshold: value });

test("another word for the same things brings no deleted box back, and doubles no resized one", () => {
  const work = desk();
  work.change(change.deleteBox, "a", work.box("a", 0));
  work.change(change.correct, "a", work.box("a", 200), { xyxy: square(230, 30) });
  work.ask("helmet").answer("a", hats("helmet", 12));
  assert.deepEqual(work.shown("a"), ["helmet 230", "helmet 412"]);
});

test("a name that the visitor gave stays, whatever is asked", () => {
  const work = desk();
  work.change(change.correct, "a", work.box("a", 0), { name: "cap" });
  work.ask("helmet").answer("a", hats("helmet", 12));
  assert.deepEqual(work.shown("a"), ["cap 0", "helmet 212", "helmet 412"]);
});

test("deleting a drawn box uncovers the model's", () => {
  const work = desk().change(change.draw, "a", "hard hat", square(5));
  assert.deepEqual(work.shown("a"), ["hard hat 5", "hard hat 200", "hard hat 400"]);
  work.change(change.deleteBox, "a", work.box("a", 5));
  assert.deepEqual(work.shown("a"), ["hard hat 0", "hard hat 200", "hard hat 400"]);
});

test("a jacket that is drawn on a person is a second object", () => {
  const work = new Desk("a").ask("person").answer("a", [["person", square(0), 0.9]]);
  assert.deepEqual(work.change(change.draw, "a", "jacket", [1, 30, 100, 100]).shown("a"), ["person 0", "jacket 1"]);
});

test("in a crowd, a deletion takes one box, at any threshold", () => {
  const work = new Desk("a").ask("fish").answer("a", [
    ["fish", square(0), 0.5],
    ["fish", square(20), 0.9],
  ]);
  work.change(change.deleteBox, "a", work.box("a", 0));
  assert.deepEqual(work.shown("a"), ["fish 20"]);
  assert.deepEqual(work.change(threshold, 0.7).shown("a"), ["fish 20"]);
});

test("a deleted box can be brought back", () => {
  const work = desk();
  work.change(change.deleteBox, "a", work.box("a", 0));
  work.change(change.restoreBox, "a", work.view("a").deleted[0]);
  assert.equal(work.shown("a").length, 3);
});

test("a checked photo keeps its boxes through the slider and a better model, until it is unchecked", () => {
  const work = desk();
  work.change(change.deleteBox, "a", work.box("a", 0));
  work.change(change.check, "a", work.view("a").boxes).change(threshold, 0.95);
  work.answer("a", [...hats("hard hat", 9), ["hard hat", square(600), 0.99]]);
  assert.deepEqual(work.shown("a"), ["hard hat 200", "hard hat 400"]);
  work.change(change.uncheck, "a").change(threshold, null);
  assert.deepEqual(work.shown("a"), ["hard hat 209", "hard hat 409", "hard hat 600"]);
});

test("a check does not reach to a word that is asked later", () => {
  const work = desk();
  work.change(change.check, "a", work.view("a").boxes).ask("hard hat", "vest");
  assert.deepEqual([work.view("a").checked, work.view("a").pending], [false, true]);
});

test("a reworded class takes its drawn boxes and its check marks along when the visitor says so", () => {
  const work = desk().change(change.draw, "a", "hard hat", square(600));
  work.change(change.check, "a", work.view("a").boxes).ask("helmet");
  assert.deepEqual(work.workspace.reworded, { from: "hard hat", to: "helmet" });
  work.change(change.renameClass, "hard hat", "helmet");
  assert.deepEqual(work.shown("a"), ["helmet 0", "helmet 200", "helmet 400", "helmet 600"]);
  assert.equal(work.view("a").checked, true);
});

test("a narrower question is no rewording", () => {
  assert.equal(new Desk("a").ask("person").ask("person without helmet").workspace.reworded, null);
});

test("“Not this” removes its box before the server has answered, and only while the example is there", () => {
  const work = desk();
  work.change(change.addExample, "hard hat", work.view("a").photo, square(200), true);
  assert.deepEqual(work.shown("a"), ["hard hat 0", "hard hat 400"]);
  work.change(change.removeExample, work.workspace.examples[0].id);
  assert.deepEqual([work.shown("a").length, work.view("a").settled], [3, true]);
});

test("the leftmost is another box at another threshold", () => {
  const work = new Desk("a").ask("leftmost cup").answer("a", [
    ["leftmost cup", square(0), 0.5],
    ["leftmost cup", square(200), 0.9, { above: 0.5 }],
  ]);
  assert.deepEqual(work.shown("a"), ["leftmost cup 0"]);
  assert.deepEqual(work.change(threshold, 0.6).shown("a"), ["leftmost cup 200"]);
});

test("the server's sentence follows the slider, and is not said against the visitor's counts", () => {
  const work = desk();
  assert.equal(sentenceOf(work.view("a")), "The server's, low.");
  assert.equal(sentenceOf(work.change(threshold, 0.5).view("a")), "The server's, high.");
  work.change(change.deleteBox, "a", work.box("a", 0));
  assert.equal(sentenceOf(work.view("a")), "2 boxes, with your corrections.");
});
