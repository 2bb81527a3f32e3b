// One tooltip for a scene. It shows the data-tip of whatever is under the pointer.

export class Tooltip {
  constructor(root) {
    this.element = root.appendChild(document.createElement("div"));
    this.element.className = "tooltip";
    this.element.setAttribute("role", "status");
    this.hide();
    root.onpointermove = root.onpointerdown = (event) => {
      const text = event.target.closest("[data-tip]")?.dataset.tip;
      if (text) this.show(text, event.clientX, event.clientY);
      else this.hide();
    };
    root.onpointerleave = (event) => event.pointerType === "mouse" && this.hide();
    root.addEventListener("tip", ({ detail }) => this.show(detail.text, detail.x, detail.y));
    root.addEventListener("focusout", () => this.hide());
  }

  show(text, x, y) {
    this.element.textContent = text;
    this.element.hidden = false;
    const left = Math.min(x + 12, window.innerWidth - this.element.offsetWidth - 8);
    this.element.style.left = `${Math.max(left, 4)}px`;
    this.element.style.top = `${y - this.element.offsetHeight - 10}px`;
  }

  hide() {
    this.element.hidden = true;
  }
}
