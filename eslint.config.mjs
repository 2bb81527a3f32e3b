import js from "@eslint/js";
import globals from "globals";

// These share one scope without imports or exports, which the rules cannot follow.
const SHARING_ONE_SCOPE = ["export", "heatmap", "patch", "scene", "tooltip"];

export default [
  { ignores: [".venv", "build", "dist", "runs", "tictacformer/{checkpoints,data,model}"] },
  { ignores: SHARING_ONE_SCOPE.map((name) => `tictacformer/ui/components/${name}.js`) },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
