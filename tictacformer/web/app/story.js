// Keeps the story, in its frame, at the address's step and in the app's theme.

import { component, isDark } from "./component.js";

export default await component((scene) => {
  let step; // the address's
  const reported = []; // steps that the story is already at, and the address soon will be
  const frame = () => document.querySelector(".st-key-story iframe")?.contentWindow;
  const tell = (fields) => {
    const theme = isDark(scene.root) ? "dark" : "light";
    frame()?.postMessage({ tictacformer: { theme, ...fields } }, "*");
  };

  const listen = ({ source, data }) => {
    if (source !== frame() || !data.tictacformer) return;
    if (data.tictacformer.ready) return tell({ step });
    if (data.tictacformer.step === (reported.at(-1) ?? step)) return;
    reported.push(data.tictacformer.step);
    scene.setTriggerValue("step", data.tictacformer.step);
  };
  window.addEventListener("message", listen, { signal: scene.signal });

  return (data) => {
    step = Number.parseInt(data.step) || 1;
    reported.splice(0, reported.lastIndexOf(step) + 1);
    tell(reported.length ? {} : { step });
  };
});
