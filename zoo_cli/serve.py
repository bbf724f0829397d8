"""`zoo serve`"""

import asyncio
import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from zoo_io.exports.kernels import count_callers, share_threads, suit

GRACE_SECONDS = 3  # for requests under way. aiohttp waits as long again after cancelling them.


def command(
    savedmodels: Annotated[
        list[Path],
        typer.Argument(metavar="SAVEDMODEL...", help="An export, or a folder of numbered ones."),
    ],
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets every machine in, unchecked.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 is any.")] = 8501,
) -> None:
    """Answer in TensorFlow Serving's REST protocol, with a page to try the models on."""
    suit(savedmodels)
    from savedmodels.serving.app import Server, find_versions

    share_threads(count_callers() * sum(map(len, find_versions(savedmodels).values())))
    server = Server(savedmodels)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_listen(server, host, port))
    sys.stdout.flush()
    os._exit(0)  # Python would wait for the batches that still run, which nothing can interrupt.


async def _listen(server: Any, host: str, port: int) -> None:
    from aiohttp import web

    from zoo_io.errors import InputError

    runner = web.AppRunner(
        server.application(),
        access_log=None,
        handler_cancellation=True,
        shutdown_timeout=GRACE_SECONDS,
    )
    stopped = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    await runner.setup()
    try:
        site = web.TCPSite(runner, host, port)
        try:
            await site.start()
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}:{port} ({error.strerror}). Choose another --port."
            ) from error
        url = f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        routes = (f"POST {url}/v1/models/{name}:predict" for name in server.models)
        print(f"Serving at {url}", *routes, sep="\n", flush=True)
        await stopped.wait()
    finally:
        await runner.cleanup()
