"""CTranslate2 alone on the zoo's own weights, from text to text."""

import os
from pathlib import Path

from stopwatch import Job, Work, measure


def load(job: Job) -> Work:
    os.environ["CT2_USE_MKL"] = str(int(job["mkl"]))
    import ctranslate2
    import sentencepiece

    folder = Path(job["folder"], job["converted"])
    tokenizer = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
    translator = ctranslate2.Translator(
        str(folder),
        compute_type=job["precision"],
        inter_threads=job["cores"] if job["parallel"] == "batches" else 1,
        intra_threads=job["cores"] if job["parallel"] == "ops" else 1,
    )
    room = job["max_length"] - 1

    def translate(texts: list[str]) -> list[str]:
        found = translator.translate_batch(
            [[*pieces[:room], "</s>"] for pieces in tokenizer.encode(texts, out_type=str)],
            max_batch_size=job["batch"],
            beam_size=job["beam"],
            max_decoding_length=room,
        )
        return [tokenizer.decode(one.hypotheses[0]).strip() for one in found]

    if job["batch"] == 1:
        return lambda texts: [translate([text])[0] for text in texts]
    return translate


if __name__ == "__main__":
    measure(load)
