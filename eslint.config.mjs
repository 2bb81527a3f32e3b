import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv", "build", "dist", "runs", "tictacformer/{checkpoints,data,model}"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
