// Undo and Redo over values that never change.

const DEPTH = 500;

export class History {
  #past = [];
  #future = [];
  #run = null;

  constructor(present) {
    this.present = present;
  }

  /** `step` has a `label`. Steps in a row with one `run`, such as a slider's, are undone together. */
  commit(value, step) {
    if (value === this.present) return false;
    if (!step.run || step.run !== this.#run)
      this.#past = [...this.#past.slice(1 - DEPTH), { value: this.present, step }];
    this.#future = [];
    this.#run = step.run;
    this.present = value;
    return true;
  }

  /** Changes the present as a part of the last step. */
  amend(value) {
    this.present = value;
  }

  get undoable() {
    return this.#past.at(-1)?.step;
  }

  get redoable() {
    return this.#future.at(-1)?.step;
  }

  undo = () => this.#travel(this.#past, this.#future);
  redo = () => this.#travel(this.#future, this.#past);

  #travel(from, to) {
    if (!from.length) return null;
    const { value, step } = from.pop();
    to.push({ value: this.present, step });
    this.present = value;
    this.#run = null;
    return step;
  }
}
