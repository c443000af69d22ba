// The detect section: files, the microphone and the reference.

import { about, openStream, upload } from "./api.js";
import "./compare.js";
import { byId, clock } from "./dom.js";
import { openMicrophone, wavFile } from "./microphone.js";
import { drawProbability } from "./pictures.js";
import { hideResult, showResult } from "./result.js";

const REFERENCE_SECONDS = 10;
const LIVE_SECONDS = 60;
const PROCESSED = "This browser processes the microphone's sound, which can hide or fake a mask.";
const referenceHint = byId("reference-name").textContent;
let reference = null;
let recording = null;
let stopListening = null;
let microphoneInUse = false;
let latestTask = 0;

/** Runs `work` with a status line. A later task takes over the page from an earlier one. */
async function task(status, work) {
  const number = ++latestTask;
  const isLatest = () => number === latestTask;
  byId("error").textContent = "";
  byId("status").textContent = status;
  await work(isLatest).catch((error) => isLatest() && (byId("error").textContent = error.message));
  if (isLatest()) byId("status").textContent = "";
}

function judge(file) {
  if (microphoneInUse) {
    byId("error").textContent = `${file.name} cannot be judged while the microphone is on.`;
    return;
  }
  recording = file;
  hideResult();
  task(`Judging ${file.name}…`, async (isLatest) => {
    const result = await upload("v1/detect", { audio: file, reference });
    if (isLatest()) await showResult(result, file, isLatest);
  });
}

function setReference(file) {
  reference = file;
  byId("reference-name").textContent = file ? file.name : referenceHint;
  byId("forget-reference").hidden = !file;
  if (recording && !microphoneInUse) judge(recording);
}

async function withMicrophone(use) {
  microphoneInUse = byId("record-reference").disabled = true;
  let microphone;
  try {
    microphone = await openMicrophone();
    if (microphone.processed) byId("error").textContent = PROCESSED;
    return await use(microphone);
  } finally {
    microphone?.close();
    microphoneInUse = byId("record-reference").disabled = false;
  }
}

function recordReference(microphone) {
  const blocks = [];
  return new Promise((resolve) => {
    microphone.onBlock = (block) => {
      const left = REFERENCE_SECONDS - (blocks.push(block) * block.length) / microphone.rate;
      const text = `Speak with no mask: ${Math.ceil(left)} s left`;
      if (byId("status").textContent !== text) byId("status").textContent = text;
      if (left <= 0) resolve(wavFile(blocks, microphone.rate, "recorded reference.wav"));
    };
  });
}

async function listen(microphone) {
  const blocks = [];
  let seconds = [];
  const stream = await openStream(microphone.rate, reference, ({ time, label, p_mask }) => {
    seconds = [...seconds.slice(-LIVE_SECONDS), { start: time - 1, end: time, label, p_mask }];
    drawProbability(seconds, Math.max(0, time - LIVE_SECONDS), Math.max(time, LIVE_SECONDS));
    byId("meter").value = p_mask ?? 0;
    byId("live-label").textContent = `${clock(time)} ${label} ${p_mask?.toFixed(2) ?? ""}`;
  });
  microphone.onBlock = (block) => stream.send(block) !== false && blocks.push(block);
  stopListening = () => {
    microphone.onBlock = () => {};
    stream.send("close");
  };
  hideResult();
  drawProbability([], 0, LIVE_SECONDS);
  showListening(true);
  const outcome = await stream.finished;
  stopListening = null;
  showListening(false);
  return { ...outcome, file: wavFile(blocks, microphone.rate, "microphone.wav") };
}

function showListening(listening) {
  byId("listen").textContent = listening ? "Stop" : "Start the microphone";
  byId("live-label").textContent = "";
  byId("live").hidden = byId("picture").hidden = !listening;
  byId("spectrogram").hidden = listening;
}

byId("listen").addEventListener("click", () => {
  if (microphoneInUse) return stopListening?.();
  task("Listening. Each verdict is provisional, and rests on the last 5 s.", async (isLatest) => {
    const { result, error, file } = await withMicrophone(listen);
    if (result) await showResult(result, (recording = file), isLatest);
    if (error) throw new Error(error);
  });
});
byId("record-reference").addEventListener("click", () =>
  task("Opening the microphone…", async () => setReference(await withMicrophone(recordReference))));
byId("forget-reference").addEventListener("click", () => setReference(null));

for (const [name, take] of [["audio", judge], ["reference", setReference]]) {
  const [box, input] = [byId(`${name}-box`), byId(`${name}-file`)];
  input.addEventListener("change", () => {
    if (input.files[0]) take(input.files[0]);
    input.value = "";
  });
  box.addEventListener("dragover", () => box.classList.add("over"));
  for (const type of ["dragleave", "drop"]) box.addEventListener(type, () => box.classList.remove("over"));
}
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (event.target.closest("#compare")) return; // its own inputs take drops
  event.preventDefault();
  const [file] = event.dataTransfer.files;
  if (file) (event.target.closest("#reference-box") ? setReference : judge)(file);
});

function connect(token) {
  task("", async () => {
    try {
      const model = await about(token);
      byId("sign-in").hidden = true;
      byId("simulated").hidden = !model.simulated;
      byId("reference-box").hidden = !model.uses_reference;
    } catch (error) {
      byId("sign-in").hidden = error.status !== 401;
      if (token || error.status !== 401) throw error;
    }
  });
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  connect(byId("token").value.trim());
});
connect();
