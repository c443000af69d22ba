// Showing a verdict: pictures, segments, playback and downloads.

import { byId, clock, element, fillList, showBlob } from "./dom.js";
import { drawProbability, drawSpectrogram } from "./pictures.js";

const VERDICTS = {
  mask: "a mask is likely",
  clear: "probably no mask",
  mixed: "a mask in some parts",
  uncertain: "uncertain",
  "no-speech": "no speech was found",
};
const player = byId("player");
let duration = 0;
let stopAt = Infinity;

function play(from, to = Infinity) {
  player.currentTime = from;
  stopAt = to;
  player.play().catch(() => (byId("error").textContent = "This browser cannot play the recording."));
}

byId("picture").addEventListener("click", (event) => {
  const { left, width } = event.currentTarget.getBoundingClientRect();
  if (duration) play(((event.clientX - left) / width) * duration);
});

player.addEventListener("timeupdate", () => {
  byId("playhead").hidden = !duration;
  byId("playhead").style.left = `${(100 * player.currentTime) / duration}%`;
  if (player.currentTime >= stopAt) {
    player.pause();
    stopAt = Infinity;
  }
});

function segmentRow({ start, end, label, p_mask }) {
  const button = element("button", { onclick: () => play(start, end) }, `${clock(start)} to ${clock(end)}`);
  const cells = [element("td", {}, button), element("td", { className: label }, label), element("td", {}, p_mask?.toFixed(2) ?? "")];
  return element("tr", {}, ...cells);
}

function offer(id, name, text) {
  byId(id).download = name;
  showBlob(byId(id), "href", new Blob([text]));
}

export function hideResult() {
  player.pause();
  duration = 0;
  byId("result").hidden = byId("picture").hidden = byId("playhead").hidden = true;
}

export async function showResult(result, file, isStillWanted) {
  const drawn = await drawSpectrogram(file);
  if (!isStillWanted()) return;
  duration = result.duration;
  drawProbability(result.segments, 0, duration);
  const probability = result.p_mask === null || result.label === "mixed" ? "" : ` (probability of a mask ${result.p_mask.toFixed(2)})`;
  byId("verdict").textContent = `${file.name}: ${VERDICTS[result.label]}${probability}`;
  fillList("warnings", [...result.warnings, ...(drawn ? [] : ["this browser cannot draw or play this format"])]);
  byId("segments").replaceChildren(...result.segments.map(segmentRow));
  showBlob(player, "src", file);
  const stem = file.name.replace(/\.[^.]*$/, "");
  offer("download-labels", `${stem}.txt`, result.segments.map((each) => `${each.start}\t${each.end}\t${each.label}\n`).join(""));
  offer("download-json", `${stem}.json`, `${JSON.stringify(result)}\n`);
  byId("spectrogram").hidden = !drawn;
  byId("result").hidden = byId("picture").hidden = false;
}
