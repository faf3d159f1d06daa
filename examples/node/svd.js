// ml-matrix's SVD as an lsi-audit subject:  lsi-audit run "cmd:node examples/node/svd.js"
const readline = require("node:readline");
const { SingularValueDecomposition } = require("ml-matrix");

function fit({ matrix, k, options }) {
  const svd = new SingularValueDecomposition(matrix, options);
  return {
    u: svd.leftSingularVectors.to2DArray().map((row) => row.slice(0, k)),
    s: svd.diagonal.slice(0, k),
    vt: svd.rightSingularVectors.transpose().to2DArray().slice(0, k),
  };
}

// JSON has no NaN or Infinity, so they travel as strings.
const spell = (_, value) => (typeof value === "number" && !Number.isFinite(value) ? String(value) : value);

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  let reply;
  try {
    reply = fit(JSON.parse(line));
  } catch (error) {
    reply = { error: String(error) };
  }
  console.log(JSON.stringify(reply, spell));
});
