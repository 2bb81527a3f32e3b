// A board's clicks and keys, kept until the server has answered them. ui/components/board.py is
// the other end.

export class Presses {
  waiting = []; // each has an `id`, and a `square` or a `digit`
  #lastId = 0;

  /**
   * A click on an element with `data-action` presses that square. `drawing(data, press)` gives the
   * board's tree. It shows the first waiting press at once, before the server answers.
   */
  constructor(scene, drawing) {
    Object.assign(this, { scene, drawing });
    const { root, signal } = scene;
    root.addEventListener("click", ({ target }) => {
      const { action, digit } = target.closest("[data-action], [data-digit]")?.dataset ?? {};
      // A square that is taken now may be free by the time that this press is played.
      if (action ?? digit) this.add(action ? { square: Number(action) } : { digit: Number(digit) });
    });
    document.addEventListener("keydown", (event) => this.#onKey(event), { signal });
    document.addEventListener("click", (event) => this.#onClick(event), { signal, capture: true });
  }

  add(press) {
    this.#lastId = Math.max(this.#lastId + 1, Date.now());
    this.waiting = [...this.waiting, { ...press, id: this.#lastId }];
    this.#draw();
    // After the next frame, so that Streamlit's work does not hold up the visitor's own mark.
    requestAnimationFrame(() => setTimeout(() => this.#send()));
  }

  /** Takes each new `data` of the component. */
  update = (data) => {
    this.data = data;
    this.#lastId = Math.max(this.#lastId, data.answered);
    this.waiting = this.waiting.filter(({ id }) => id > data.answered);
    this.#draw();
  };

  #draw() {
    this.scene.draw(this.drawing(this.data, this.waiting[0]));
    this.scene.root.ariaBusy = this.waiting.length > 0;
  }

  #send() {
    this.scene.setStateValue("presses", this.waiting);
  }

  #onKey(event) {
    const typing = event.composedPath()[0].closest?.(TEXT_FIELDS);
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (/^[0-8]$/.test(event.key)) this.add({ digit: Number(event.key) });
  }

  /** Presses that are still on their way must not be played in the next game. */
  #onClick({ target }) {
    if (!this.waiting.length || !target.closest?.(".st-key-new_game button")) return;
    this.waiting = [];
    this.#send();
    this.#draw();
  }
}

const TEXT_FIELDS = "input:not([type=range], [type=radio], [type=checkbox]), textarea";
