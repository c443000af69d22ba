"""What the paper reports on MASC. UAR is in per cent: validation half, test half, then all of devel."""

from maskspeech.research.experiments.results import Spread

SOURCE = (
    "Xu, Deng, Zhang, Wu and Schuller, “Identifying surgical-mask speech using deep neural networks on "
    "low-level aggregation” (SAC 2021), who measured them on real masks in the MASC corpus"
)

TABLE_1 = {
    ("lld", "vote"): (Spread(68.6, 0.3), Spread(68.3, 0.3)),
    ("lld", "mean"): (Spread(68.4, 0.2), Spread(68.0, 0.2)),
    ("vad", "vote"): (Spread(64.9, 0.3), Spread(64.4, 0.2)),
    ("vad", "mean"): (Spread(65.2, 0.3), Spread(64.7, 0.4)),
}
TABLE_2 = {
    ("chunk", "lld"): (Spread(68.6, 0.3), Spread(68.3, 0.3), Spread(68.5, 0.3)),
    ("chunk", "mfcc"): (Spread(67.4, 0.5), Spread(66.2, 0.6), Spread(66.8, 0.5)),
    ("chunk", "plp"): (Spread(62.6, 0.3), Spread(62.3, 0.4), Spread(62.5, 0.3)),
    ("frame", "lld"): (Spread(59.35, 0.12, 2), Spread(59.35, 0.08, 2), Spread(59.35, 0.09, 2)),
    ("frame", "mfcc"): (Spread(58.34, 0.14, 2), Spread(58.13, 0.17, 2), Spread(58.23, 0.16, 2)),
    ("frame", "plp"): (Spread(57.39, 0.08, 2), Spread(57.25, 0.07, 2), Spread(57.32, 0.07, 2)),
}
# Table 3, on devel. Its baselines are the challenge's, under other names.
BASELINES = {
    "functionals": "ComParE functionals",
    "boaw": "BoAW",
    "deepspectrum": "ResNet50",
    "audeep": "S2SAE",
}
BEST = {"mfcc": 67.6, "plp": 63.0, "lld": 69.0}
SPECTRAL_NET, AVERAGE, FUSION = 68.2, 68.5, 69.1
# Table 4: values for a second of speech
PRETRAINED = {"ResNet18, 34, 50 and 101": 256_500, "PANNs": 100_000, "ResNet50": 8000}
RAW_SPEECH, DESCRIPTORS = 16_000, 6500
# Figure 3: rows are the truth, clear then mask
RESNET50_CONFUSION = ((3846, 2820), (2464, 5517))
FUSION_CONFUSION = ((4501, 2165), (2344, 5637))
# The paper gives these levels where it finds a significant difference.
FILTERS_P, FEATURES_P = "< 0.05", "< 0.01"
