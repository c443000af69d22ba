"""Makes voice.opus, the demo's synthetic voice, with Piper's en_US-ljspeech-medium.

It is run once, and its output is committed. It needs: pip install piper-tts huggingface_hub
"""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from maskspeech.audio import resample
from maskspeech.audio.writer import encode

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
OPUS_RATE, BIT_RATE = 48_000, 56_000
TEXT = """
This voice is synthetic, and so is the mask that it will soon put on.
For the first ten seconds it speaks freely, so that the detector has something to compare with.
A face mask lets the low sounds of speech pass almost untouched.
It softens the high ones, such as the hiss at the start of sister, or the rush of air in fish and chips.
Listeners in a quiet office scarcely notice the difference.
In a busy station, or with some loss of hearing, those missing sounds matter much more.
The detector listens to each second by itself, and then adds up the evidence.
When it is not sure, it says so, since a dull microphone can sound just like a mask.
"""


def main():
    model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
    voice = PiperVoice.load(model, config)
    rate = voice.config.sample_rate
    pause = np.zeros(rate // 4, np.float32)
    sentences = [sentence.audio_float_array for sentence in voice.synthesize(" ".join(TEXT.split()))]
    samples = 0.5 * np.concatenate([part for sentence in sentences for part in (sentence, pause)])
    with Path(__file__).with_name("voice.opus").open("wb") as file:
        encode(file, resample(samples, rate, OPUS_RATE), OPUS_RATE, "ogg", "libopus", BIT_RATE)


if __name__ == "__main__":
    main()
