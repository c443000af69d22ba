// The form that compares two recordings.

import { upload } from "./api.js";
import { byId, element, fillList } from "./dom.js";

const PIXELS_A_DB = 6;

const withInterval = (value, interval) =>
  value.toFixed(1) + (interval ? ` (${interval[0].toFixed(1)} to ${interval[1].toFixed(1)})` : "");

function findings(comparison) {
  const { depth_db, depth_interval_db, sii, stoi, not_available } = comparison;
  return [
    depth_db !== null && `Loss from 4 to 7 kHz: ${withInterval(depth_db, depth_interval_db)} dB.`,
    sii?.snr_loss_db != null && `In noise, the wearer must speak ${withInterval(sii.snr_loss_db, sii.snr_loss_interval_db)} dB louder to be understood as well. Lost lip-reading is not counted.`,
    stoi !== null && `STOI: ${stoi.toFixed(3)}, where 1 is no change.`,
    ...Object.entries(not_available).map(([measure, cause]) => `No ${measure.replaceAll("_", " ")}: ${cause}.`),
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
    const finding = comparison.mask_effect ? "loses high frequencies, as behind a mask" : "shows no clear loss of high frequencies";
    byId("conclusion").textContent = `${comparison.mask} ${finding}`;
    fillList("findings", findings(comparison));
    fillList("compare-warnings", comparison.warnings);
    byId("bands").replaceChildren(...Object.entries(comparison.attenuation_db).map((band) => bandRow(comparison, band)));
    byId("comparison").hidden = false;
  } catch (error) {
    byId("compare-error").textContent = error.message;
  }
  button.disabled = false;
  byId("compare-status").textContent = "";
});
