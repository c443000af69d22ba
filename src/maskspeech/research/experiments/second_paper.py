"""What the second paper and the challenge report. UAR is in per cent, and on devel unless said otherwise."""

SOURCE = (
    "the INTERSPEECH 2020 paper on phonetic, frame-clustering and intelligibility analyses for the ComParE "
    "Mask Sub-Challenge, and from the challenge's baselines, all on real masks in the MASC and MSSC corpora"
)

# System → frame UAR and chunk UAR.
EXPERTS = {
    "generic": (54.7, 59.6),
    "phonetic": (56.8, 63.9),
    "clusters-16": (57.5, 64.4),
    "clusters-32": (57.8, 64.9),
    "clusters-64": (58.1, 65.9),
    "clusters-128": (58.1, 67.0),
    "clusters-256": (58.1, 67.5),
    "clusters-512": (57.9, 68.0),
    "clusters-1024": (57.6, 68.2),
}
BASELINES = {"functionals": 62.6, "boaw": 64.2, "deepspectrum": 63.4, "audeep": 64.4}
# The composite on MASC, on MSSC, trained on both and scored on MASC, and fused with the clusters.
COMPOSITES = {"mbs": 67.4, "mbs-corpus-2": 88.2, "mbs-merged-on-1": 68.4, "mbs-clusters": 70.4}
UAR = BASELINES | COMPOSITES | {name: of_chunks for name, (_, of_chunks) in EXPERTS.items()}
# These are on MASC's test set.
TABLE_4 = {"submission-1": 76.3, "submission-2": 76.2, "submission-3": 76.9, "submission-4": 77.7}
OFFICIAL_BASELINE = 71.8

TRAINING_FRAMES = 1_045_021
# Macro-class → its training frames (Table 1), and the phonetic system's frame UAR (Table 5).
CLASSES = {
    "front vowels": (113_799, 56.8),
    "central vowels": (182_786, 57.8),
    "back vowels": (46_444, 57.8),
    "diphthongs": (32_426, 59.2),
    "voiced fricatives": (61_775, 55.4),
    "unvoiced fricatives": (124_281, 56.8),
    "voiced plosives": (46_755, 54.8),
    "unvoiced plosives": (130_521, 56.3),
    "nasals": (129_065, 55.7),
    "laterals": (32_695, 58.3),
}

# Phone → its share of the training frames (Table 1), and the generic and phonetic frame UAR (Table 5).
PHONES = {
    "ɪ": (2.3, 54.4, 57.0),
    "i": (1.5, 53.7, 55.2),
    "ɛ": (1.4, 54.4, 56.9),
    "e": (1.3, 56.2, 58.9),
    "y": (0.5, 50.2, 51.5),
    "œ": (0.5, 55.2, 58.1),
    "ʏ": (0.4, 55.4, 55.8),
    "ø": (0.3, 51.1, 53.0),
    "ə": (4.9, 55.1, 56.6),
    "ɐ": (4.2, 55.0, 57.8),
    "a": (3.1, 55.9, 58.2),
    "ɑ": (2.5, 56.7, 59.7),
    "o": (1.3, 57.7, 58.6),
    "ʊ": (1.3, 55.7, 58.0),
    "ɔ": (1.1, 57.8, 58.1),
    "u": (0.8, 54.6, 54.9),
    "aɪ": (2.0, 55.3, 59.3),
    "aʊ": (0.8, 58.0, 60.8),
    "ɔʏ": (0.3, 55.4, 56.1),
    "z": (2.2, 55.4, 55.9),
    "ʁ": (1.9, 54.8, 55.2),
    "v": (1.3, 54.9, 56.0),
    "j": (0.5, 54.2, 54.8),
    "ʒ": (0.02, 55.4, 51.3),
    "s": (3.7, 55.8, 57.6),
    "f": (3.1, 55.0, 55.6),
    "ʃ": (1.8, 53.0, 55.2),
    "ç": (1.7, 53.6, 55.8),
    "h": (1.1, 55.1, 55.1),
    "x": (0.5, 54.6, 56.2),
    "d": (2.1, 54.3, 54.7),
    "b": (1.2, 54.7, 55.1),
    "g": (1.1, 55.2, 54.4),
    "dʒ": (0.1, 53.3, 54.8),
    "t": (4.6, 55.0, 56.3),
    "ʔ": (2.3, 54.8, 54.3),
    "ts": (2.0, 57.2, 57.8),
    "k": (1.6, 55.2, 55.7),
    "p": (1.1, 56.2, 57.3),
    "pf": (0.7, 55.4, 55.9),
    "tʃ": (0.2, 56.2, 54.8),
    "n": (7.4, 55.6, 55.8),
    "m": (4.1, 54.4, 55.0),
    "ŋ": (0.8, 59.8, 56.7),
    "l": (3.1, 54.1, 58.3),
}
