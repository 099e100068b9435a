"""Synthetic data sets, small enough to overfit in seconds."""

import random

import numpy as np

GRATING_CLASSES = 6
IMAGE_SIZE = 12

SLOT_VALUES = {
    "city": [
        "boston",
        "denver",
        "dallas",
        "atlanta",
        "seattle",
        "new york",
        "san jose",
        "salt lake city",
        "oakland",
        "miami",
        "las vegas",
    ],
    "day": ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "next week", "tomorrow"],
    "airline": ["north air", "blue wing", "coastal", "summit", "red arrow"],
}
TEMPLATES = {
    "flight": [
        "show me flights from {from_city} to {to_city} on {depart_day}",
        "i need to fly to {to_city} from {from_city}",
        "list {by_airline} flights leaving {from_city} {depart_day}",
    ],
    "airfare": [
        "how much is a ticket from {from_city} to {to_city}",
        "show me {by_airline} fares to {to_city} on {depart_day}",
    ],
    "airline": ["which airlines fly from {from_city} to {to_city}", "who flies to {to_city} arriving {arrive_day}"],
    "ground_service": ["is there a taxi in {in_city}", "i need a car in {in_city} on {arrive_day}"],
}
INTENTS = list(TEMPLATES)
_FIELDS = sorted({w[1:-1] for group in TEMPLATES.values() for t in group for w in t.split() if w[0] == "{"})
SLOTS = ["O"] + [f"{prefix}-{field}" for field in _FIELDS for prefix in "BI"]
WORDS = ["[PAD]", "[UNK]"] + sorted(
    {w for group in (*TEMPLATES.values(), *SLOT_VALUES.values()) for t in group for w in t.split() if w[0] != "{"}
)


def gratings(count, seed, noise=1.5):
    """Noisy striped images, labelled by the stripes' angle."""
    rng = np.random.RandomState(seed)
    labels = rng.randint(GRATING_CLASSES, size=count)
    angle = ((labels + rng.normal(0, 0.18, count)) * np.pi / GRATING_CLASSES)[:, None, None]
    frequency = rng.uniform(0.9, 1.5, (count, 1, 1))
    phase = rng.uniform(0, 2 * np.pi, (count, 1, 1))
    y, x = np.mgrid[:IMAGE_SIZE, :IMAGE_SIZE]
    images = np.sin(frequency * (x * np.cos(angle) + y * np.sin(angle)) + phase)
    images += rng.normal(0, noise, images.shape)
    return images[:, None].astype(np.float32), labels.astype(np.int64)


def utterances(count, seed, unknown=0.0):
    """Travel requests with an intent and BIO slots. A fraction `unknown` of the words is masked."""
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        intent = rng.choice(INTENTS)
        text, slots = [], []
        for word in rng.choice(TEMPLATES[intent]).split():
            if word[0] == "{":
                field = word[1:-1]
                value = rng.choice(SLOT_VALUES[field.split("_")[1]]).split()
                text += value
                slots += [f"B-{field}"] + [f"I-{field}"] * (len(value) - 1)
            else:
                text.append(word)
                slots.append("O")
        text = ["[UNK]" if rng.random() < unknown else word for word in text]
        rows.append({"text": text, "slot": slots, "intent": intent})
    return rows


def token_blocks(count, length, seed):
    """Utterances run together and cut into rows of word ids, for language models."""
    ids = [WORDS.index(word) for row in utterances(count * length, seed) for word in row["text"]]
    return np.array(ids[: count * length], dtype=np.int64).reshape(count, length)


def documents(count, seed, sentences=6, length=6, vocabulary=120):
    """Word ids per sentence, and which sentences belong in the summary: those tend to use the first 20 words."""
    rng = np.random.RandomState(seed)
    labels = (rng.rand(count, sentences) < 0.35).astype(np.int64)
    shape = (count, sentences, length)
    salient = rng.rand(*shape) < np.where(labels, 0.55, 0.1)[..., None]
    return np.where(salient, rng.randint(1, 21, shape), rng.randint(21, vocabulary, shape)), labels
