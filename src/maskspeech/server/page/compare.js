// The form that compares two recordings.

import { upload } from "./api.js";
import { byId, element, fillList } from "./dom.js";

const PIXELS_A_DB = 6;
const MEASURES = {
  attenuation_db: "Attenuation",
  depth_db: "Loss from 4 to 7 kHz",
  sii: "Intelligibility",
  snr_loss_db: "Loss in noise",
  stoi: "STOI",
};

const tenths = (value) => value.toFixed(1).replace("-0.0", "0.0");
const withInterval = (value, interval) => tenths(value) + (interval ? ` (${interval.map(tenths).join(" to ")})` : "");

function conclusion({ mask, mask_effect, depth_db, mid_loss_db, not_available }) {
  if (depth_db === null && mid_loss_db === null) return `${mask} cannot be compared: ${not_available.depth_db}`;
  if (mask_effect) return `${mask} loses high frequencies, as behind a mask`;
  return `${mask} shows no clear loss ${depth_db === null ? "up to 3.5 kHz, and cannot be measured above" : "of high frequencies"}`;
}

function findings(comparison) {
  const { mask_effect, depth_db, depth_interval_db, sii, stoi, not_available } = comparison;
  if (not_available.attenuation_db) return [];
  return [
    depth_db !== null && `Loss from 4 to 7 kHz: ${withInterval(depth_db, depth_interval_db)} dB.`,
    mask_effect && sii?.snr_loss_interval_db?.[0] > 0 && `In noise, the wearer must speak ${withInterval(sii.snr_loss_db, sii.snr_loss_interval_db)} dB louder to be understood as well. Lost lip-reading is not counted.`,
    stoi !== null && `STOI: ${stoi.toFixed(3)}, where 1 is no change.`,
    ...Object.entries(not_available).map(([measure, cause]) => MEASURES[measure] && `${MEASURES[measure]} is not available: ${cause}.`),
  ].filter(Boolean);
}

function bandRow(comparison, [hz, db]) {
  const bar = element("div", { className: "bar" });
  bar.style.width = `${Math.min(20, Math.max(0, -db)) * PIXELS_A_DB}px`;
  const change = db === null ? `not measured: ${comparison.unmeasured_bands[hz]}` : withInterval(db, comparison.attenuation_interval_db[hz]);
  return element("tr", {}, element("th", { scope: "row" }, hz), element("td", {}, change), element("td", {}, bar));
}

byId("compare").addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = event.target.querySelector("button");
  button.disabled = byId("comparison").hidden = true;
  byId("compare-error").textContent = "";
  byId("compare-status").textContent = "Comparing…";
  try {
    const comparison = await upload("v1/compare", Object.fromEntries(new FormData(event.target)));
    byId("conclusion").textContent = conclusion(comparison);
    fillList("findings", findings(comparison));
    fillList("compare-warnings", comparison.warnings);
    byId("bands").replaceChildren(...Object.entries(comparison.attenuation_db).map((band) => bandRow(comparison, band)));
    byId("bands").parentElement.hidden = comparison.level_db === null;
    byId("comparison").hidden = false;
  } catch (error) {
    byId("compare-error").textContent = error.message;
  }
  button.disabled = false;
  byId("compare-status").textContent = "";
});
