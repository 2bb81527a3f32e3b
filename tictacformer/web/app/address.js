// Keeps the address equal to the view, and tells the server when Back or Forward changes it.

const RETRY_MS = 1000;

export class Address {
  asked = ""; // the last address that we sent, until whose answer the server's is out of date

  constructor() {
    this.path = location.pathname;
    window.addEventListener("popstate", () => this.open());
    for (const type of ["pointerdown", "keydown"]) {
      document.addEventListener(type, () => this.allowNewEntry(), true);
    }
  }

  /** One entry in the history for each thing that the visitor does, and none for a watched move. */
  allowNewEntry() {
    this.mayAdd = true;
  }

  open() {
    clearTimeout(this.retry);
    this.onOpen();
    this.asked = `${Date.now()} ${Math.random()}`;
    this.path = location.pathname;
    this.mayAdd = false;
    this.report?.("opened", { id: this.asked, query: location.search.slice(1) });
  }

  update({ visit, query, answered }, report) {
    clearTimeout(this.retry);
    const serverForgot = this.visit && this.visit !== visit; // as after a restart
    Object.assign(this, { visit, report });
    if (serverForgot) return this.open();
    if (answered !== this.asked) return;
    if (location.pathname !== this.path) {
      // Streamlit has made the new page's entry.
      this.path = location.pathname;
      this.mayAdd = false;
      this.onNewPage();
      document.querySelector('[data-testid="stMain"]')?.scrollTo(0, 0);
    }
    this.write(query);
  }

  /** Safari refuses more than 100 changes in 10 seconds. Then the latest is tried again later. */
  write(query) {
    if (location.search === `?${query}`) return;
    try {
      history[this.mayAdd ? "pushState" : "replaceState"]({}, "", `?${query}`);
      this.mayAdd = false;
    } catch (error) {
      if (error.name !== "SecurityError") throw error;
      this.retry = setTimeout(() => location.pathname === this.path && this.write(query), RETRY_MS);
    }
  }
}
