// The plain-Python program, from offline/program.py: the lines that each step adds, the two
// downloads, and the comparison with model/transformer.py.

import { box, element, prose, span, tabs } from "../page/nodes.js";
import { nested } from "../tensor.js";

const BLANK_ATTENTION = `
    # 1. Score each key: its dot product with the query, over math.sqrt(len(key)).
    # 2. Turn the scores into weights with softmax.
    # 3. Each value is a list. Multiply its numbers by its weight, and add up these lists with add.
    ...`;

// Each part: its functions in the program, its class in PyTorch, and how to read that.
const PARTS = {
  Attention: {
    functions: ["attention", "multi_head_attention"],
    note:
      "`@` takes all the dot products at once, for every token's query and not only the last. So " +
      "it needs the causal `mask`. `rotate` does nothing here. nanoGPT calls this " +
      "`CausalSelfAttention`.",
  },
  MLP: {
    functions: ["mlp"],
    note: "`expand` and `contract` are your `linear`, and `activation` is the ReLU.",
  },
  Block: {
    functions: ["logits"],
    note: "A block is the middle of your `logits`: look for `stream +`. `ln1` and `ln2` are LayerNorms.",
  },
  Transformer: {
    functions: ["embed", "logits"],
    note: "The two look-ups, a loop over the blocks, and the last table. nanoGPT calls this `GPT`.",
  },
};

/** The program has one block with every part. With one block, the mask hides nothing from the last token. */
function computes({ depth, positions, mlp, activation, residual, norm }) {
  const isUsual = positions === "learned" && activation === "relu" && norm === "before";
  return depth === 1 && mlp && residual && isUsual;
}

/** The program's text by function, in order. The imports go with the first, and the rest is "main". */
function piecesOf(source) {
  const [imports, first, ...rest] = source.trim().split("\n\n\n");
  const nameOf = (piece) => piece.match(/^def (\w+)/m)?.[1] ?? "main";
  return Object.fromEntries(
    [`${imports}\n\n${first}`, ...rest].map((piece) => [nameOf(piece), piece]),
  );
}

const join = (pieces, names = Object.keys(pieces)) =>
  names.map((name) => pieces[name]).join("\n\n");

/** The program with `model`'s weights. As an exercise it has a blank attention, and a check. */
export function programOf({ name, config, weights }, story, isExercise = false) {
  if (!computes(config)) {
    throw new RangeError(
      `The program does not compute ${name}: it has one block, with every usual part.`,
    );
  }
  const tables = Object.entries(weights).map(([key, tensor]) => [
    key.replace(/^blocks\.0\.(attention\.|mlp\.)?/, ""),
    nested(tensor),
  ]);
  const shorten = (_, value) => (typeof value === "number" ? Number(value.toPrecision(8)) : value);
  const numbers = JSON.stringify(Object.fromEntries(tables), shorten);
  const pieces = piecesOf(story.program);
  // An editor is slow on one very long line, and the exercise will be opened in one.
  pieces.main = pieces.main
    .replace(/^HEADS = .*/, `HEADS = ${config.heads}`)
    .replace(/\{\}.*/, isExercise ? numbers.replaceAll("],", "],\n") : numbers);
  if (isExercise) {
    pieces.attention = pieces.attention.split("\n")[0] + BLANK_ATTENTION;
    pieces.main = `${story.check}\n${pieces.main.replace('"__main__":', "$&\n    check(attention)")}`;
  }
  return `${join(pieces)}\n`;
}

/** A long line wraps under itself, so nothing is clipped. */
function codeNode(label, source) {
  const line = (text) => {
    const [code, ...comment] = text.split(/(?=# )/);
    const style = `--indent:${text.search(/\S|$/)}ch`;
    return ["span", { style }, code, span("comment", comment.join("")), "\n"];
  };
  return ["pre", { role: "group", "aria-label": label }, ...source.trimEnd().split("\n").map(line)];
}

export function programNode({ program }, { page, story }) {
  if (!program || !computes(page.narrator.config)) return null;
  const pieces = piecesOf(
    story.program.replace(/^HEADS = .*/m, `HEADS = ${page.narrator.config.heads}`),
  );
  const names = Object.keys(pieces);
  const soFar = join(pieces, names.slice(0, names.indexOf(program.functions.at(-1)) + 1));
  const count = soFar.split("\n").filter(Boolean).length;
  const summary = element("summary", "", `The whole program so far: ${count} lines`);
  return element(
    "section",
    "wide program",
    box("stack", element("h2", "", "The program grows"), prose(program.note)),
    box(
      "stack",
      codeNode("New lines", join(pieces, program.functions)),
      element("details", "", summary, codeNode("The program so far", soFar)),
    ),
  );
}

const addresses = {}; // of the downloads, which are made once

export function downloadsNode({ page: { narrator }, story }) {
  if (!computes(narrator.config)) return null;
  const download = (file, isExercise, text) => {
    addresses[file] ??= URL.createObjectURL(new Blob([programOf(narrator, story, isExercise)]));
    const link = [
      "a",
      { class: "button", href: addresses[file], download: file },
      `Download ${file}`,
    ];
    return box("stack", prose(text), codeNode("Command", `python ${file} "X0 O4 X1"`), link);
  };
  return element(
    "section",
    "wide",
    element("h2", "", "Run it, and then write attention yourself"),
    download(
      "tiny_transformer.py",
      false,
      "This has the real weights, and needs only Python 3.9 or later. It prints the model's top token.",
    ),
    download(
      "write_attention.py",
      true,
      "This has `attention` left blank. Fill it in, and its check tells you what is still wrong.",
    ),
  );
}

/** The last step's end: the program beside PyTorch's, and where to go from here. */
export function comparisonNode({ page, story, state }) {
  const name = Object.keys(PARTS)[state.part];
  const column = (caption, source) =>
    box("stack", span("caption", caption), codeNode(caption, source));
  const comparison = [
    prose(
      "`model/transformer.py` runs both this model and GPT-2. It is your program in PyTorch, where " +
        "a *tensor* is a list of lists. Read `hook(name, x)` as plain `x`: it only lets us look inside.",
      "whole",
    ),
    box("whole", tabs("Part", "part", Object.keys(PARTS), state.part)),
    prose(PARTS[name].note, "whole finding"),
    column("Your program", join(piecesOf(story.program), PARTS[name].functions)),
    column(`${name}.forward, in model/transformer.py`, story.sources[name]),
  ];
  const onwards = (href, label, text) =>
    element("li", "", ["a", { href, target: "_blank" }, label], text);
  return element(
    "section",
    "wide",
    element("h2", "", "Now read the real thing"),
    ...(computes(page.narrator.config) ? comparison : []),
    element(
      "ul",
      "whole",
      onwards(
        "../exercises/",
        "The exercises",
        ", in tictacformer's exercises folder, have you write it in PyTorch and train it.",
      ),
      onwards(
        "http://localhost:8501",
        "The app",
        ", once you have run “tictacformer app”, changes any number inside a model, and takes your own sentences.",
      ),
      onwards(
        "https://github.com/karpathy/nanoGPT/blob/master/model.py",
        "nanoGPT",
        " has the same four parts, and trains GPT-2.",
      ),
    ),
  );
}
