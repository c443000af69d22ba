// The spectrogram and the probability under it.

import { byId } from "./dom.js";

const RATE = 16000;
const FRAME = 512;
const RANGE_DB = 70;
const COLOURS = { mask: "#b84f00", clear: "#0067a3", uncertain: "#707a85", "no-speech": "#dddddd", reference: "#0067a3" };
const HEAT = [[0, 0, 4], [81, 18, 124], [183, 55, 121], [252, 137, 97], [252, 253, 191]];
const table = (shape) => Float32Array.from({ length: FRAME }, (_, n) => shape((2 * Math.PI * n) / FRAME));
const [COSINE, SINE, WINDOW] = [table(Math.cos), table(Math.sin), table((angle) => 1 - Math.cos(angle))];

/** A plain radix-2 FFT: the browser's own works only on sound as it plays. */
function transform(real, imaginary) {
  const half = real.length / 2;
  if (half < 1) return [real, imaginary];
  const [even, odd] = [0, 1].map((parity) => transform(...[real, imaginary].map((part) => part.filter((_, n) => n % 2 === parity))));
  for (let k = 0; k < half; k++) {
    const turn = (k * FRAME) / real.length;
    const re = odd[0][k] * COSINE[turn] + odd[1][k] * SINE[turn];
    const im = odd[1][k] * COSINE[turn] - odd[0][k] * SINE[turn];
    [real[k], imaginary[k], real[k + half], imaginary[k + half]] = [even[0][k] + re, even[1][k] + im, even[0][k] - re, even[1][k] - im];
  }
  return [real, imaginary];
}

function spectrumDb(samples, centre) {
  const frame = Array.from(WINDOW, (weight, n) => weight * (samples[centre - FRAME / 2 + n] ?? 0));
  const [real, imaginary] = transform(frame, Array(FRAME).fill(0));
  return real.slice(0, FRAME / 2).map((re, k) => 10 * Math.log10(re ** 2 + imaginary[k] ** 2 + 1e-9));
}

function heat(share) {
  const place = Math.max(0, Math.min(0.999, share)) * (HEAT.length - 1);
  const [low, high] = HEAT.slice(Math.floor(place));
  return low.map((value, channel) => value + (place % 1) * (high[channel] - value));
}

/** False if the browser cannot decode the file, which the server may well have done. */
export async function drawSpectrogram(file) {
  const canvas = byId("spectrogram");
  const image = new ImageData(canvas.width, canvas.height);
  const sound = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await file.arrayBuffer()).catch(() => null);
  if (sound) {
    const channels = Array.from({ length: sound.numberOfChannels }, (_, channel) => sound.getChannelData(channel));
    const samples = channels.reduce((sum, channel) => sum.map((value, n) => value + channel[n]));
    const columns = Array.from({ length: canvas.width }, (_, x) => spectrumDb(samples, Math.floor(((x + 0.5) / canvas.width) * samples.length)));
    const loudest = Math.max(-20, ...columns.map((column) => Math.max(...column)));
    columns.forEach((column, x) => column.forEach((db, bin) => {
      image.data.set([...heat(1 + (db - loudest) / RANGE_DB), 255], 4 * ((canvas.height - 1 - bin) * canvas.width + x));
    }));
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return Boolean(sound);
}

export function drawProbability(segments, from, to) {
  const { width, height } = byId("probability");
  const pen = byId("probability").getContext("2d");
  const x = (time) => ((time - from) / (to - from)) * width;
  pen.clearRect(0, 0, width, height);
  for (const { start, end, label, p_mask } of segments) {
    pen.fillStyle = `${COLOURS[label]}33`;
    pen.fillRect(x(start), 0, x(end) - x(start), height);
    pen.fillStyle = COLOURS[label];
    if (p_mask !== null) pen.fillRect(x(start), (1 - p_mask) * (height - 6), x(end) - x(start), 6);
  }
  pen.fillStyle = COLOURS.uncertain;
  for (let dash = 0; dash < width; dash += 12) pen.fillRect(dash, height / 2, 5, 1);
}
