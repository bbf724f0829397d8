"""`zoo serve` under many clients, against `zoo predict` on the same lines.

python benchmarks/serve.py SAVEDMODEL LINES [--requests 5000] [--rows 1] [--clients 64]

Every twentieth request is malformed. Neither side's start-up is timed, and the clients share
the machine with the server.
"""

import argparse
import asyncio
import itertools
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import aiohttp

MALFORMED = [b"{", b'{"instances": [1]}', b'{"inputs": {"txt": ["a"]}}', b'{"instances": []}']
ZOO = [sys.executable, "-m", "zoo_cli"]


def predict(model: Path, lines: list[str]) -> tuple[list[str], float]:
    """A first line is answered before the clock starts."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*ZOO, "predict", model], encoding="utf-8", **pipes) as process:
        print(lines[0], file=process.stdin, flush=True)
        process.stdout.readline()
        started = time.perf_counter()
        feed = lambda: print(*lines, sep="\n", file=process.stdin, flush=True)  # noqa: E731
        threading.Thread(target=feed).start()
        answers = [process.stdout.readline().rstrip("\n") for _ in lines]
        return answers, time.perf_counter() - started


async def ask(url: str, bodies: list[bytes], clients: int) -> tuple[list[tuple[int, dict]], float]:
    answers, waiting = {}, iter(enumerate(bodies))

    async def client(session: aiohttp.ClientSession) -> None:
        for number, body in waiting:
            async with session.post(url, data=body) as response:
                answers[number] = response.status, await response.json()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await session.post(url, data=bodies[0])
        started = time.perf_counter()
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return [answers[number] for number in range(len(bodies))], time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("lines", type=Path)
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=1)
    parser.add_argument("--clients", type=int, default=64)
    given = parser.parse_args()
    source = itertools.cycle(filter(str.strip, given.lines.read_text(encoding="utf-8").split("\n")))
    sent = [
        [next(source) for _ in range(given.rows * (n % 20 < 19))] for n in range(given.requests)
    ]
    bodies = [
        json.dumps({"instances": rows}).encode() if rows else MALFORMED[n // 20 % len(MALFORMED)]
        for n, rows in enumerate(sent)
    ]
    expected, alone = predict(given.model, list(itertools.chain(*sent)))
    command = [*ZOO, "serve", given.model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.stdout.readline()
            answers, served = asyncio.run(
                ask(server.stdout.readline().split()[1], bodies, given.clients)
            )
        finally:
            server.terminate()
    said = [
        row.get("text", row.get("label"))
        for _, one in answers
        for row in one.get("predictions", ())
    ]
    right = sum(one == other for one, other in zip(said, expected, strict=True))
    refused = [
        status == 400 and "error" in one
        for (status, one), rows in zip(answers, sent, strict=True)
        if not rows
    ]
    print(f"{right:,} of {len(expected):,} answers are predict's")
    print(f"{sum(refused)} of {len(refused)} malformed requests were refused")
    print(
        f"{len(said) / served:.0f} against {len(said) / alone:.0f} a second: {alone / served:.2f}×"
    )
