// Run lsi-audit's test vectors on ml-matrix:  node vectors.js vectors.json ['{"autoTranspose": true}']
const { Matrix, SingularValueDecomposition } = require("ml-matrix");
const { version, cases } = JSON.parse(require("node:fs").readFileSync(process.argv[2], "utf8"));
if (version !== 1) throw new Error(`test vectors of version ${version}`);

// Put your own code here. Return `cosines` too, with a row for each query, if it scores documents.
const SCALING = "1";
function fit({ matrix, k, queries }) {
  const svd = new SingularValueDecomposition(matrix, JSON.parse(process.argv[3] ?? "{}"));
  const first = (basis) => basis.to2DArray().map((row) => row.slice(0, k));
  return { u: first(svd.leftSingularVectors), s: svd.diagonal.slice(0, k), v: first(svd.rightSingularVectors) };
}

// Whether each entry is within its bound. A null bound judges nothing, and a NaN fails.
function close(given, right, bound) {
  const [x, y] = [given, right].map((rows) => new Matrix(rows).to2DArray());
  const fits = (i, j) => bound(i, j) === null || Math.abs(x[i]?.[j] - y[i][j]) <= bound(i, j);
  return x.length === y.length && y.every((row, i) => x[i].length === row.length && row.every((_, j) => fits(i, j)));
}

function faults(test) {
  const t = test.tolerances.float64;
  let answer;
  try {
    answer = fit(test);
  } catch (error) {
    return test.may_refuse ? [] : [String(error)];
  }
  if (!close([answer.s], [test.values], () => t.values)) return ["values"];
  const [a, u, v] = [test.matrix, answer.u, answer.v].map((rows) => new Matrix(rows));
  if (u.rows !== a.rows || v.rows !== a.columns || u.columns !== test.k || v.columns !== test.k) return ["shapes"];
  const scaled = (basis) => basis.clone().mulRowVector(answer.s);
  const each = t.orthonormality;
  const both = (i, j) => (each[i] === null || each[j] === null ? null : each[i] + each[j]);
  const scores = answer.cosines?.map((row) => row.map((score) => score || 0));
  const holds = {
    orthonormality: [u, v].every((basis) => close(basis.transpose().mmul(basis), Matrix.eye(test.k), both)),
    "Av = σu": close(a.mmul(v), scaled(u), (_, j) => t.residuals[j]),
    "Aᵀu = σv": close(a.transpose().mmul(u), scaled(v), (_, j) => t.residuals[j]),
    reconstruction:
      t.reconstruction === null || close(scaled(u).mmul(v.transpose()), test.reconstruction, () => t.reconstruction),
    cosines: !scores || close(scores, test.cosines[SCALING], (i, j) => t.cosines[SCALING][i][j]),
  };
  return Object.keys(holds).filter((name) => !holds[name]);
}

const failed = { wrong: 0, extreme: 0 };
for (const test of cases) {
  const found = faults(test);
  if (found.length) console.log(`${test.severity} ${test.id}: ${found.join(", ")}. It looks for: ${test.finds}`);
  failed[test.severity] += found.length > 0;
}
console.log(`Of ${cases.length} cases, ${failed.wrong} realistic and ${failed.extreme} extreme ones fail.`);
process.exitCode = failed.wrong ? 1 : 0;
