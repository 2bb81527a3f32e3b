// <transformer-picture>: give `update` a config and named tensors, and it draws the model.
// The page round it shows its data-tip. `update` takes these fields:
//
//   name, temperature     the model's name, and the temperature of the predictions
//   config                the fields of ModelConfig, with `positions` spelled out
//   tensors, gradients    by name, {shape, values} with no batch axis; values are a Float32Array,
//                         or its bytes in base 64
//   tokens, truths        for a game: its context, and each row's `legal`, `safe` and `best` tokens
//   words, guesses        for a text: each token's text, and its next `word` and `probability`
//   played                end the last row in this token; `hidePrediction`, in a question mark
//   parts                 draw only these of embedding, position, attention, mlp, residual, norm
//   head, muted           draw only this head; grey out these [block, head] pairs
//   full, bare            add every strip and the notes; leave out the legend and the controls
//   height, pulse         the most pixels that it may take; false for no pulse
//   part, block, lane     a part to outline, its block, and the position of a row to hold lit
//   labels                by position, texts to show in place of the solver's
//
// Pointing at a row sends a "row" event, with its `pos` and its mark's `square` in `detail`.

import { lightSquare } from "../board.js";
import { showNumber } from "../heatmap.js";
import { patchChildren, patchElement } from "../patch.js";
import { TOKEN_NAMES } from "../rules.js";
import { largestOf, lengthOf, rowOf, unpackTensors } from "../tensor.js";
import { drawFooter, drawHeadings, drawPanels } from "./frame.js";
import { layOutPicture } from "./layout.js";
import { blocksOf, readRows } from "./numbers.js";
import { drawRibbons } from "./ribbons.js";
import { drawBoxes, drawEnds, drawFittings, drawRoutes, px } from "./rows.js";
import { cellAt, drawStrips } from "./strips.js";
import { describeAttention, describeModel, describeRow, explainPart } from "./words.js";

const PULSE_MS = 1300;

class TransformerPicture extends HTMLElement {
  pointedAt = null; // the row that the visitor has lit
  step = null; // how far a stepped pulse has come

  connectedCallback() {
    this.observer = new ResizeObserver(([{ contentRect }]) => {
      if (Math.floor(contentRect.width) === this.room) return;
      this.room = Math.floor(contentRect.width);
      this.draw();
    });
    this.observer.observe(this);
    this.listening = new AbortController();
    const on = (target, type, act) => target?.addEventListener(type, act, this.listening);
    this.scene = this.closest(".scene");
    for (const type of ["pointermove", "pointerdown"]) on(this, type, (event) => this.point(event));
    on(this, "pointerleave", (event) => event.pointerType === "mouse" && this.light(null));
    on(this, "keydown", (event) => this.key(event));
    on(this, "click", (event) => this.command(event.target.closest("[data-pulse]")?.dataset.pulse));
    for (const type of ["pointerover", "focusin", "pointerout", "focusout"]) {
      on(document, type, (event) => this.followBoard(event));
    }
  }

  disconnectedCallback() {
    this.observer.disconnect();
    this.listening.abort();
  }

  update(given) {
    // A touch has no end of hovering, so a row that is chosen elsewhere must replace the tapped one.
    if (given.lane !== this.spec?.lane && given.lane !== this.pointedAt) this.pointedAt = null;
    const gradients = given.gradients && unpackTensors(given.gradients);
    this.spec = { ...given, tensors: unpackTensors(given.tensors), gradients };
    if (gradients) Object.assign(this.spec, gradientScales(gradients));
    this.rows = readRows(this.spec);
    const signature = [given.name, given.tokens ?? given.words, this.spec.longestGradient].join();
    if (signature !== this.signature) {
      Object.assign(this, { signature, pointedAt: null, step: null, due: given.pulse !== false });
    }
    this.toggleAttribute("data-bare", Boolean(given.bare));
    this.toggleAttribute("data-fitted", Boolean(given.bare || given.height || given.words));
    this.draw();
  }

  /** The parts that the pulse stops at, in the order that it reaches them. */
  get stops() {
    if (this.spec.bare) return [];
    const backwards = Boolean(this.spec.gradients);
    const stops = this.layout.zones.filter(
      (zone) => zone.part !== "residual" && explainPart(zone, this.spec, backwards),
    );
    return backwards ? stops.reverse() : stops;
  }

  draw() {
    if (!this.spec || !this.room) return;
    const { spec } = this;
    const layout = (this.layout = layOutPicture(spec, this.rows, this.room));
    layout.fontFamily = getComputedStyle(this).fontFamily;
    const footer = drawFooter(spec, layout);
    const layers = [
      drawPanels(spec, layout),
      drawRoutes(spec, layout),
      drawRibbons(spec, layout),
      ...drawStrips(spec, layout),
      drawFittings(spec, layout),
      drawBoxes(layout),
      drawEnds(spec, layout),
      drawHeadings(spec, layout),
      footer.node,
    ];
    if (!this.firstChild) {
      const svg = ["svg", { role: "img", tabindex: 0 }, ...layers.map(() => ["g", {}])];
      const sheet = ["div", { class: "sheet" }, svg, ["div", {}]];
      patchChildren(this, [["div", { class: "scrolls" }, sheet], this.controls(), ["details", {}]]);
    }
    const svg = this.querySelector("svg");
    const more = spec.bare
      ? `${describeRow(this.rows.at(-1))} Up and down choose a row.`
      : "Up and down choose a row; left and right step through.";
    svg.setAttribute("class", `drawing picture${spec.gradients ? " backwards" : ""}`);
    svg.setAttribute("viewBox", `0 0 ${layout.width} ${footer.bottom}`);
    svg.setAttribute("aria-label", `${describeModel(spec, this.rows)} ${more}`);
    svg.dataset.part = spec.part ?? "";
    svg.parentElement.style.width = `${layout.width}px`;
    layers.forEach((layer, index) => patchIfChanged(svg.children[index], layer));
    patchIfChanged(svg.nextSibling, this.pulseNode());
    patchIfChanged(this.lastChild, this.inWords());
    this.showState();
    if (this.due) this.pulse();
  }

  pulseNode() {
    const { top, bottom, rows } = this.layout;
    const sparks = rows.map(({ y, old }) => [
      "i",
      { class: old ? "old" : "", style: `top:${px(y - top)}px` },
    ]);
    const style = `top:${top}px;height:${px(bottom - top)}px`;
    return ["div", { class: "track", style }, ["div", { class: "pulse" }, ...sparks]];
  }

  controls() {
    const button = (command, label, text) => [
      "button",
      { class: "button", "data-pulse": command, "aria-label": label },
      text,
    ];
    return [
      "div",
      { class: "narration" },
      ["p", { role: "status" }],
      [
        "div",
        { class: "toolbar", role: "group", "aria-label": "Pulse" },
        button("back", "Previous part", "‹"),
        button("on", "Step through", "Step through ›"),
      ],
    ];
  }

  inWords() {
    const { spec, rows } = this;
    const blocks = blocksOf(spec);
    const items = rows.map((row) => {
      const attention = blocks.map((block) => {
        const where = blocks.length > 1 ? `In block ${block}, ` : "";
        return where + describeAttention(row, rows, spec, block);
      });
      const reaching = spec.gradients?.embed && lengthOf(rowOf(spec.gradients.embed, row.pos));
      const gradient = spec.gradients
        ? `Its embedding gets a gradient of ${showNumber(reaching ?? 0, 2)}.`
        : "";
      return ["li", {}, [...attention, describeRow(row), gradient].join(" ")];
    });
    const list = ["ol", { start: 0 }, ...items];
    return [
      "details",
      {},
      ["summary", {}, "The picture in words"],
      ["p", {}, describeModel(spec, rows)],
      list,
    ];
  }

  /** Light a row and move the pulse. This happens often, so nothing is drawn again. */
  showState() {
    const row = this.rows[this.pointedAt ?? this.spec.lane] ?? this.rows.at(-1);
    for (const part of this.querySelectorAll("[data-pos]")) {
      part.toggleAttribute("data-lit", Number(part.dataset.pos) === row.pos);
    }
    this.toggleAttribute("data-pointing", (this.pointedAt ?? this.spec.lane ?? null) !== null);
    lightSquare(this.scene, this.pointedAt === null || row.faded ? null : row.square);

    const { stops, step, spec } = this;
    const [stop, pulse] = [stops[step], this.querySelector(".pulse")];
    const backwards = Boolean(spec.gradients);
    pulse.className = `pulse${backwards ? " backwards" : ""}${stop ? " stepped" : ""}`;
    if (stop) pulse.style.translate = `${px(backwards ? stop.left : stop.right)}px`;
    const back = this.querySelector('[data-pulse="back"]');
    if (!stop && back.matches(":focus")) back.nextSibling.focus();
    back.hidden = !stop;
    const said = stop
      ? `${step + 1} of ${stops.length}. ${explainPart(stop, spec, backwards)}`
      : describeRow(row);
    const status = this.querySelector(".narration p");
    if (status.textContent !== said) patchChildren(status, [said]);
  }

  light(pos) {
    if (pos === this.pointedAt || !this.layout) return;
    this.pointedAt = pos;
    this.showState();
    const row = this.rows[pos];
    const detail = { pos, square: row && !row.faded ? row.square : null };
    this.dispatchEvent(new CustomEvent("row", { bubbles: true, composed: true, detail }));
  }

  pulse() {
    this.due = false;
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const ends = [this.layout.slots[0].right, this.layout.slots.at(-2).left];
    const [from, to] = this.spec.gradients ? ends.reverse() : ends;
    const frames = { translate: [`${from}px`, `${to}px`], opacity: [0, 1, 1, 1, 1, 1, 0] };
    this.running?.cancel();
    this.running = this.querySelector(".pulse").animate(frames, PULSE_MS);
  }

  command(name) {
    if (!name) return;
    const next = (this.step ?? -1) + (name === "on" ? 1 : -1);
    this.step = next in this.stops ? next : null;
    this.running?.cancel();
    this.showState();
    const stop = this.stops[this.step];
    if (stop) this.querySelector(".scrolls").scrollLeft = (stop.left + stop.right - this.room) / 2;
  }

  key(event) {
    if (!event.target.matches("svg")) return;
    const last = this.rows.length - 1;
    const lit = this.pointedAt ?? this.spec.lane ?? last;
    const [on, back] = this.spec.gradients
      ? ["ArrowLeft", "ArrowRight"]
      : ["ArrowRight", "ArrowLeft"];
    const act = {
      ArrowUp: () => this.light(Math.max(lit - 1, 0)),
      ArrowDown: () => this.light(Math.min(lit + 1, last)),
      [on]: () => this.command("on"),
      [back]: () => this.command("back"),
      Escape: () => {
        this.step = null;
        this.light(null);
        this.showState();
      },
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  point(event) {
    if (!this.layout) return;
    const { spec, layout } = this;
    const { left, top } = this.querySelector("svg").getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    const row = layout.rows.find((each) => each.top <= y && y < each.top + each.pitch);
    const zone = layout.zones.find((each) => each.left <= x && x < each.right);
    const cell = row && cellAt(spec, layout, row, x, y);
    this.light(row?.pos ?? null);
    if (cell) {
      const index = cell.tensor === "logits" ? TOKEN_NAMES[cell.index] : cell.index;
      const what = `${spec.gradients ? "gradient of " : ""}${cell.tensor}`;
      this.dataset.tip = `${row.name}, ${what}[${index}]: ${showNumber(cell.value)}`;
    } else if (row && zone?.part === "attention") {
      this.dataset.tip = describeAttention(row, this.rows, spec, zone.block);
    } else if (row && spec.words && ["tokens", "scores"].includes(zone?.part)) {
      this.dataset.tip = describeRow(row); // A long word is cut short in the drawing.
    } else {
      this.dataset.tip = (zone && y < layout.top && explainPart(zone, spec, false)) || "";
    }
  }

  followBoard(event) {
    const [target] = event.composedPath(); // In the app, the board is in another shadow root.
    const square = target.closest?.(".square[data-digit]")?.dataset.digit;
    if (!square || !this.rows) return;
    const row = this.rows.find((each) => !each.faded && each.square === Number(square));
    this.light(event.type.endsWith("out") ? null : (row?.pos ?? null));
  }
}

/** Most layers stay as they are from move to move, and it is the page's elements that are slow. */
function patchIfChanged(element, node) {
  const signature = JSON.stringify(node);
  if (signature !== element.signature) patchElement(element, node);
  element.signature = signature;
}

/** One scale for every cell, and one for every row's vector, so that depths can be compared. */
function gradientScales(gradients) {
  const tensors = Object.values(gradients);
  const lengths = tensors.flatMap(({ shape, values }) =>
    Array.from({ length: values.length / shape.at(-1) }, (_, index) =>
      lengthOf(rowOf({ shape, values }, index)),
    ),
  );
  return {
    largestGradient: largestOf(tensors.map(({ values }) => largestOf(values))),
    longestGradient: largestOf(lengths),
  };
}

customElements.define("transformer-picture", TransformerPicture);
