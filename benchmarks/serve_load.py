"""What heavy requests and a crowd of clients do to `zoo serve`.

python benchmarks/serve_load.py TRANSLATOR OTHER LINES [--seconds 60]

The heavy requests go to TRANSLATOR, while a client asks OTHER for one line after another. Then 200
clients ask OTHER, and leave during every tenth request. Last, SIGTERM comes under the heavy ones.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import re
import subprocess
import time
from pathlib import Path
from typing import Any

import aiohttp
from serve import ZOO, predict

CROWD = 200


def heavy_requests(lines: list[str]) -> dict[str, list[dict[str, Any]]]:
    words = " ".join(lines).replace(".", " and")
    search = {
        "text": lines[:64],
        "beam": 256,
        "length_penalty": 1,
        "max_length": 256,
        "n_best": 256,
    }
    attention = {"signature_name": "attention"}
    return {
        "attention on 64 long texts": [attention | {"instances": [words[:4000]] * 64}],
        "attention on 64 texts just short enough, twice": [
            attention | {"instances": [words[:350]] * 64}
        ]
        * 2,
        "one text of 8 MB": [{"instances": [(words * 1000)[:8_000_000]]}],
        "the longest text allowed, twice": [{"instances": [(" ".join(lines) * 9)[:250_000]]}] * 2,
        "two million rows": [{"instances": [""] * 2_000_000}],
        "two searches with a beam of 256": [{"signature_name": "generate", "inputs": search}] * 2,
    }


def gib(server: subprocess.Popen[str], kind: str) -> float:
    (kib,) = re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    return int(kib) / 2**20


async def measure(
    server: subprocess.Popen[str], session: aiohttp.ClientSession, given: Any
) -> None:
    server.stdout.readline()
    heavy, other = (server.stdout.readline().split()[1] for _ in range(2))

    async def send(body: bytes) -> int:
        async with session.post(heavy, data=body) as response:
            async for _ in response.content.iter_any():
                pass
            return response.status

    async def ask(line: str) -> str:
        async with session.post(other, json={"instances": [line]}) as response:
            (row,) = (await response.json())["predictions"]
            return row.get("text", row.get("label"))

    def start(bodies: list[dict[str, Any]]) -> list[asyncio.Task[int]]:
        return [asyncio.create_task(send(json.dumps(body).encode())) for body in bodies]

    await ask(given.lines[0])
    for name, bodies in heavy_requests(given.lines).items():
        tasks, waits = start(bodies), []
        while not all(task.done() for task in tasks):
            started = time.perf_counter()
            await ask(given.lines[len(waits) % 100])
            waits.append(time.perf_counter() - started)
        print(
            f"{name}: status {[task.result() for task in tasks]} after {sum(waits):.1f} s; "
            f"the other waited {max(waits):.2f} s at most; {gib(server, 'VmHWM'):.2f} GiB at most"
        )

    asked, end = enumerate(itertools.cycle(given.expected.items())), time.time() + given.seconds
    right, memory = [], []

    async def client() -> None:
        for number, (line, expected) in itertools.takewhile(lambda _: time.time() < end, asked):
            with contextlib.suppress(TimeoutError):
                right.append(
                    await asyncio.wait_for(ask(line), None if number % 10 else 0.02) == expected
                )

    clients = asyncio.gather(*(client() for _ in range(CROWD)))
    while not clients.done():
        await asyncio.wait([clients], timeout=given.seconds / 6)
        memory.append(f"{gib(server, 'VmRSS'):.2f}")
    await clients
    print(f"{sum(right):,} of {len(right):,} answers are predict's; GiB: {', '.join(memory)}")

    tasks = start([*itertools.chain(*heavy_requests(given.lines).values())])
    await asyncio.sleep(3)
    started = time.perf_counter()
    server.terminate()
    status = await asyncio.to_thread(server.wait)
    print(f"SIGTERM: exit status {status} after {time.perf_counter() - started:.1f} s")
    await asyncio.gather(*tasks, return_exceptions=True)


async def main(given: Any) -> None:
    command = [*ZOO, "serve", given.translator, given.other, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
                await measure(server, session, given)
        finally:
            server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("translator", "other", "file"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    given.lines = list(filter(str.strip, given.file.read_text(encoding="utf-8").split("\n")))
    given.expected = dict(zip(given.lines, predict(given.other, given.lines)[0], strict=True))
    asyncio.run(main(given))
