// All that it takes to run a qnetc model: x is [batch, variables], and y is [batch, outputs].
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";

/** From a URL or bytes, to a function from rows of inputs to rows of outputs. */
export async function load(source) {
  const session = await ort.InferenceSession.create(source);
  const { type, shape } = session.inputMetadata[0];
  const Floats = type === "float64" ? Float64Array : Float32Array;
  return async (rows) => {
    if (rows[0].length !== shape[1]) throw new Error(`it takes ${shape[1]} variables`);
    const { y } = await session.run({ x: new ort.Tensor(type, Floats.from(rows.flat()), [rows.length, shape[1]]) });
    const width = y.dims[1];
    return rows.map((_, k) => Array.from(y.data.subarray(k * width, (k + 1) * width)));
  };
}
