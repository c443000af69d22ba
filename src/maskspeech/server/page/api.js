// The server's routes.

const MESSAGE_BYTES = 1 << 20;
let token = "";
let largestUploadMb = Infinity;

export class Refusal extends Error {
  constructor(status, cause) {
    super(cause);
    this.status = status;
  }
}

async function call(route, options = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(route, { ...options, headers }).catch(() => {
    throw new Refusal(0, "The server cannot be reached.");
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Refusal(response.status, body.error ?? `The server failed (${response.status}).`);
  return body;
}

export async function about(newToken = "") {
  token = newToken;
  const model = await call("v1/model");
  largestUploadMb = model.limits.upload_mb;
  return model;
}

/** `files` maps field names to files, or to null for those left out. */
export async function upload(route, files) {
  const body = new FormData();
  let bytes = 0;
  for (const [field, file] of Object.entries(files).filter(([, file]) => file)) {
    body.append(field, file);
    bytes += file.size;
  }
  if (bytes > largestUploadMb * 1e6) throw new Refusal(413, `This is more than the limit of ${largestUploadMb} MB.`);
  return call(route, { method: "POST", body });
}

/** Resolves once 16-bit PCM can be sent. `finished` gives the result, the refusal, or both. */
export async function openStream(rate, reference, onUpdate) {
  if (reference?.size === 0) throw new Refusal(422, `${reference.name} is empty`);
  const referenceBytes = (await reference?.arrayBuffer()) ?? new ArrayBuffer(0);
  const route = `v1/stream?rate=${rate}&reference_bytes=${referenceBytes.byteLength}`;
  const url = new URL(route, location.href.replace(/^http/, "ws"));
  const socket = new WebSocket(url, token ? ["bearer", token] : []);
  const outcome = {};
  socket.onmessage = ({ data }) => {
    const { type, ...message } = JSON.parse(data);
    if (type === "update") onUpdate(message);
    else if (type === "result") outcome.result = message;
    else outcome.error = message.error;
  };
  const finished = new Promise((resolve) => {
    socket.onclose = ({ code, reason }) =>
      resolve(code === 1000 ? outcome : { error: reason || "The connection to the server was lost.", ...outcome });
  });
  await Promise.race([new Promise((resolve) => (socket.onopen = resolve)), finished]);
  const send = (data) => socket.readyState === WebSocket.OPEN && socket.send(data);
  for (let at = 0; at < referenceBytes.byteLength; at += MESSAGE_BYTES) send(referenceBytes.slice(at, at + MESSAGE_BYTES));
  return { send, finished };
}
