// The steps' sections as the reader scrolls: which one is being read, and which are near the screen.

import { PHONE } from "./stage.js";

const [JUMP_MS, GLIDE_MS] = [50, 800];

export class Sections {
  near = new Set();
  settlesAt = 0; // Until then the page is scrolling by itself, to a step that is already known.

  /** `onNear(step)` is called as a section approaches, and `onRead(step)` when the reader is in it. */
  constructor(parent, steps, { onNear, onRead }) {
    const make = (step) => {
      const section = parent.appendChild(document.createElement("section"));
      Object.assign(section, { className: "step", tabIndex: -1 });
      section.setAttribute("aria-labelledby", `title-${step.number}`);
      section.addEventListener("focusin", () => {
        this.settlesAt = Math.max(this.settlesAt, performance.now() + JUMP_MS);
        onRead(step);
      });
      return [step, section];
    };
    this.elements = new Map(steps.map(make));

    const observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          const step = this.stepOf(target);
          this.near[isIntersecting ? "add" : "delete"](step);
          if (isIntersecting) onNear(step);
        }
      },
      { rootMargin: "30% 0px" },
    );
    for (const section of this.elements.values()) observer.observe(section);
    const onScroll = () => performance.now() > this.settlesAt && onRead(this.atReadingLine());
    addEventListener("scroll", onScroll, { passive: true });
  }

  stepOf(element) {
    return [...this.elements].find(([, section]) => section.contains(element))?.[0];
  }

  /** A phone's reading line is higher, since the stage covers the bottom of its screen. */
  atReadingLine() {
    const line = innerHeight * (PHONE.matches ? 0.3 : 0.42);
    const steps = [...this.elements.keys()];
    const begun = (step) => this.elements.get(step).getBoundingClientRect().top <= line;
    return steps.findLast(begun) ?? steps[0];
  }

  scrollTo(step, smoothly) {
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const behavior = smoothly && !still ? "smooth" : "auto";
    if (behavior === "smooth") this.settlesAt = performance.now() + GLIDE_MS;
    if (step.number === 1) scrollTo({ top: 0, behavior });
    else scrollToTop(this.elements.get(step), behavior);
  }
}

/** `scrollIntoView` would also scroll the app's page, when this one is in a frame there. */
export function scrollToTop(element, behavior = "auto") {
  const padding = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) || 0;
  scrollBy({ top: element.getBoundingClientRect().top - padding, behavior });
}
