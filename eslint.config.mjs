import js from "@eslint/js";
import globals from "globals";

// The files of release 1.0, which are not linted.
const FROM_1_0 = ["export", "heatmap", "patch", "app/scene", "tooltip"];

export default [
  { ignores: [".venv", "build", "dist", "runs", "tictacformer/{checkpoints,data,model}"] },
  { ignores: FROM_1_0.map((name) => `tictacformer/web/${name}.js`) },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
