import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

const forNode = ["eslint.config.js", "**/testdata/**/*.js"];
const forWorkerd = ["bench/peers/workerd/*.js"];

export default defineConfig(
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-unused-vars": ["error", { ignoreRestSiblings: true }] } },
  { ignores: [...forNode, ...forWorkerd], languageOptions: { globals: globals.browser } },
  { files: forNode, languageOptions: { globals: globals.nodeBuiltin } },
  { files: forWorkerd, languageOptions: { globals: { ...globals.serviceworker, WebSocketPair: "readonly" } } },
);
