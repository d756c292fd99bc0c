import assert from "node:assert/strict";
import test from "node:test";
import * as captions from "../../../../bind/web/static/workspace/captions.js";
import { History } from "../../../../bind/web/static/workspace/history.js";
import { tuningOf } from "../../../../bind/web/static/workspace/question.js";
import { changedRecords, FORMAT, idsInUse, workspaceFrom } from "../../../../bind/web/static/workspace/records.js";
import { addWords, clashes, removeWords, switchWord } from "../../../../bind/web/static/workspace/taught.js";
import * as change from "../../../../bind/web/static/workspace/workspace.js";
import { Desk, file, seeded, square } from "./desk.js";

const { EMPTY } = change;

test("steps of one run are undone together, and a new step ends Redo", () => {
  const history = new History(0);
  history.commit(1, { label: "one" });
  for (const value of [2, 3, 4]) history.commit(value, { label: "slider", run: "slider" });
  assert.deepEqual([history.undo().label, history.present], ["slider", 1]);
  assert.deepEqual([history.redo().label, history.present], ["slider", 4]);
  history.undo();
  history.commit(5, { label: "slider", run: "slider" });
  assert.deepEqual([history.redo(), history.undo().label, history.present], [null, "slider", 1]);
});

test("after any changes, Undo and Redo included, what was stored opens as the same workspace", () => {
  const random = seeded(7);
  const pick = (values) => values[Math.floor(random() * values.length)];
  const [history, records] = [new History(EMPTY), new Map()];
  const step = (work, ...values) => history.commit(work(history.present, ...values), {});
  const id = () => pick(["a", "b", "c", "d"]);
  const actions = [
    () => step(change.addPhotos, [file(id()), file(id())]),
    () => step(change.removePhotos, [id()]),
    () => step(change.draw, id(), "cup", square(Math.round(500 * random()))),
    () => step(change.check, id(), []),
    () => step(addWords, file(id()), [id()]),
    () => step(captions.paired, [file("zip")], { photos: [{ key: id(), name: "x", caption: id() }], leftOut: [] }, []),
    history.undo,
    history.redo,
  ];
  for (let count = 0; count < 2000; count += 1) {
    const before = history.present;
    pick(actions)();
    for (const [key, value] of changedRecords(before, history.present)) {
      if (value === undefined) records.delete(key);
      else records.set(key, structuredClone(value));
    }
    assert.deepEqual(workspaceFrom(records), history.present);
    assert.equal([...records.keys()].filter((key) => key.startsWith("photo/")).length, history.present.photos.length);
  }
});

test("an edit writes its own photo alone", () => {
  const { workspace } = new Desk("a", "b", "c");
  assert.deepEqual(
    [...changedRecords(workspace, change.draw(workspace, "b", "cup", square(0))).keys()],
    ["workspace", "photo/b"],
  );
});

test("a later format is not opened", () => {
  assert.equal(workspaceFrom(new Map([["workspace", { format: FORMAT + 1 }]])), null);
});

test("a removed photo is still needed while it is an example", () => {
  const work = new Desk("a", "b")
    .change(change.addExample, "cup", file("a"), null)
    .change(change.removePhotos, ["a", "b"]);
  assert.deepEqual([...idsInUse(work.workspace)], ["a"]);
});

test("taught words add up, and each can be replaced, switched off or removed alone", () => {
  let workspace = addWords(addWords(EMPTY, file("first"), ["pip", "klank"]), file("second"), ["rex"]);
  assert.deepEqual(clashes(workspace, ["Pip", "tom"]), ["pip"]);
  workspace = switchWord(addWords(workspace, file("third"), ["pip"]), "rex");
  assert.deepEqual(tuningOf(workspace.taught), [
    { file: file("first"), words: ["klank"] },
    { file: file("third"), words: ["pip"] },
  ]);
  assert.deepEqual(
    removeWords(workspace, ["klank"]).taught.map(({ word }) => word),
    ["rex", "pip"],
  );
});

test("a corrected zip takes its namesake's place, and what was typed stays", () => {
  const [zip, corrected] = ["1", "2"].map((id) => ({ id, name: "pets.zip" }));
  const pairing = (...texts) => ({
    photos: texts.map((caption, key) => ({ key, name: `${key}.jpg`, caption })),
    leftOut: [],
  });
  let workspace = captions.paired(EMPTY, [zip], pairing("Rxe", "Tom"), [zip]);
  workspace = captions.editRow(workspace, 1, { caption: "Tim", typedCaption: true, words: "timmy", typedWords: true });
  const files = captions.withFiles(workspace.captions.files, [corrected]);
  workspace = captions.paired(workspace, files, pairing("Rex", "Tom", "Rex"), [corrected]);
  workspace = captions.withWords(
    workspace,
    new Map([
      ["Rex", ["rex"]],
      ["Tim", ["tim"]],
    ]),
  );
  assert.deepEqual(files, [corrected]);
  assert.deepEqual(
    workspace.captions.rows.map(({ caption, words }) => `${caption}: ${words}`),
    ["Rex: rex", "Tim: timmy", "Rex: rex"],
  );
});

test("a swap pins each word to the other's box", () => {
  const workspace = captions.paired(EMPTY, [], { photos: [{ key: "k", name: "a.jpg", caption: "" }], leftOut: [] }, []);
  const swapped = captions.swapMatches(workspace, "k", [
    { word: "pip", xyxy: square(0) },
    { word: "klank", xyxy: square(1) },
  ]);
  assert.deepEqual(swapped.captions.rows[0].pins, { pip: square(1), klank: square(0) });
});
