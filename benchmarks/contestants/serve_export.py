"""An ONNX, LiteRT or CTranslate2 export, called as `zoo predict` calls it."""

from pathlib import Path

import numpy as np
from stopwatch import Job, Work, measure

from savedmodels.runtime.exported import Exported


def load(job: Job) -> Work:
    model = Exported(Path(job["folder"], f"zoo-{job['form']}"))

    def serve(texts: list[str]) -> list[object]:
        found = (row[job["output"]] for row in model.call("serving_default", texts))
        return [
            one.decode() if isinstance(one, bytes) else np.asarray(one).tolist() for one in found
        ]

    if job["batch"] == 1:
        return lambda texts: [serve([text])[0] for text in texts]
    return serve


if __name__ == "__main__":
    measure(load)
