// The microphone, as it really sounds.

// Each of these reshapes the high frequencies, and so would hide or fake a mask.
const UNPROCESSED = { noiseSuppression: false, echoCancellation: false, autoGainControl: false };

/** Set `onBlock` to receive Int16Arrays at `rate`. */
export async function openMicrophone() {
  if (!navigator.mediaDevices) throw new Error("Browsers offer the microphone only on localhost or over HTTPS.");
  const media = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }).catch((error) => {
    throw new Error(`The microphone cannot be used: ${error.message}.`);
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("page/capture.js");
  const node = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
  context.createMediaStreamSource(media).connect(node).connect(context.destination);
  const settings = media.getAudioTracks()[0].getSettings();
  const microphone = {
    rate: context.sampleRate,
    processed: Object.keys(UNPROCESSED).some((name) => settings[name]),
    onBlock: () => {},
    close() {
      node.port.onmessage = null;
      media.getTracks().forEach((track) => track.stop());
      context.close();
    },
  };
  node.port.onmessage = ({ data }) => microphone.onBlock(data);
  return microphone;
}

export function wavFile(blocks, rate, name) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const monoPcm = 0x10001;
  const twoBytesOf16Bits = 0x100002;
  const format = Uint32Array.of(16, monoPcm, rate, 2 * rate, twoBytesOf16Bits);
  const header = ["RIFF", Uint32Array.of(36 + bytes), "WAVEfmt ", format, "data", Uint32Array.of(bytes)];
  return new File([...header, ...blocks], name, { type: "audio/wav" });
}
