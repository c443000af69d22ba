// A judged recording: its verdict, its timeline and its files.

import { soundOf } from "../held.js";
import { shownOutcome } from "../inputs.js";
import { arriveAt, button, byId, element, fill, saveFile } from "../parts/dom.js";
import { decodedFile } from "../parts/files.js";
import { claimOf } from "../parts/labels.js";
import { speakerLanes } from "../parts/lanes.js";
import { createSegmentList } from "../parts/segments.js";
import { clockSpan } from "../parts/text.js";
import { createTimeline } from "../parts/timeline.js";
import { restoreAsJudged } from "../restore/restoring.js";
import { marksInUse } from "../server.js";
import { store } from "../state.js";
import { mark, mountMarks } from "./marks.js";
import { verdictNodes } from "./verdict.js";

const FORMATS = { csv: "Spreadsheet (CSV)", textgrid: "Praat TextGrid", elan: "ELAN", audacity: "Audacity labels", vtt: "Subtitles (VTT)", rttm: "RTTM", json: "JSON" };

export function mountResult() {
  const timeline = createTimeline({ onSelect: select, onPlaying: (spans) => list.setPlaying(spans) });
  const list = createSegmentList(timeline, (segment) => markButton(segment, () => list.keepingPlace(() => mark(segment))));
  const showTimes = mountMarks(timeline.select);
  byId("timeline").append(timeline.node);
  byId("segments").append(list.node);
  timeline.takeKeysIn(byId("detection"));
  let [last, shownRecording] = [null, null];

  function select(span) {
    showTimes(span);
    timeline.select(span);
    if (span) timeline.play();
  }

  function showSound(inputs, duration, lanes) {
    if (inputs?.recording !== shownRecording) showTimes(null);
    shownRecording = inputs?.recording;
    timeline.show(inputs && soundOf(inputs.recording, duration, inputs), lanes);
  }

  function showOutcome(outcome, busy) {
    showVerdict(outcome, busy);
    if (outcome === last) return;
    const { result, inputs } = outcome;
    const isNews = !last || Object.keys(inputs).some((key) => !/marks/i.test(key) && inputs[key] !== last.inputs[key]);
    showSound(inputs, result.duration, withMarks(speakerLanes(result), marksInUse(inputs)));
    list.show(result, last?.inputs.recording === inputs.recording);
    showDownloads(outcome);
    last = outcome;
    return isNews;
  }

  // A long recording can be seen and heard while it is still being judged.
  const early = ({ busy, inputs, opened }) => (busy && opened?.recording === inputs.recording ? opened : null);
  store.watch(({ detect }) => [shownOutcome(detect), early(detect), detect.busy, Boolean(detect.live)], (outcome, opened, busy, isLive) => {
    byId("detection").hidden = !(outcome || opened) || isLive;
    byId("detection").classList.toggle("outdated", busy);
    byId("detection").classList.toggle("unjudged", !outcome);
    byId("detect-downloads").inert = busy;
    if (!outcome) {
      last = null;
      return showSound(opened, opened?.duration);
    }
    let isNews = false;
    list.keepingPlace(() => (isNews = showOutcome(outcome, busy)));
    if (isNews && !byId("timeline").contains(document.activeElement)) arriveAt(byId("verdict"));
  });
}

function showVerdict(outcome, busy) {
  const verdict = byId("verdict");
  const claim = busy ? { label: "" } : claimOf(outcome.result.label, outcome.result.segments);
  verdict.style.minHeight = busy ? `${verdict.offsetHeight}px` : ""; // or the controls below it would jump
  verdict.dataset.label = claim.label;
  verdict.classList.toggle("weak", Boolean(claim.weak));
  fill(verdict, busy ? element("h2", { className: "headline" }, "Judging again…") : verdictNodes(outcome, store.page.get().model));
}

function withMarks(shown, marks) {
  const stretches = marks.map((span) => ({ ...span, kind: "reference", text: "No mask" }));
  return marks.length ? { ...shown, lanes: [...shown.lanes, { name: "Marked by you", stretches }] } : shown;
}

function markButton(segment, onclick) {
  const properties = { className: "small", ariaLabel: `No mask here: ${clockSpan(segment)}` };
  return store.page.get().model?.uses_reference && button("No mask here", onclick, properties);
}

function showDownloads({ files, files_with_speakers, inputs, result }) {
  const save = (format) => saveFile(decodedFile((byId("with-speakers").checked && files_with_speakers[format]) || files[format]));
  const formats = Object.keys({ ...FORMATS, ...files });
  fill(byId("formats"), formats.map((format) => button(FORMATS[format] ?? format, () => save(format), { className: "small" })));
  byId("restore-this").hidden = !result.segments.some(({ label }) => label === "mask");
  byId("restore-this").onclick = () => restoreAsJudged(inputs);
}
