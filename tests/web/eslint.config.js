import css from "@eslint/css";
import js from "@eslint/js";

const MARKUP_PROPERTIES = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"];

export default [
  {
    files: ["**/*.js"],
    rules: {
      ...js.configs.recommended.rules,
      "no-undef": "off", // tsc knows the browser's names
      eqeqeq: "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-restricted-properties": [
        "error",
        ...MARKUP_PROPERTIES.map((property) => ({ property, message: "Names must stay text." })),
      ],
    },
  },
  { files: ["**/*.css"], language: "css/css", ...css.configs.recommended },
];
