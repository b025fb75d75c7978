"""The server under load, on loopback, beside the same model called directly. Linux only.

    python benchmarks/load.py MODEL

MODEL is what `dragoman import google-t5/t5-small --to de` wrote. The clients share its cores.
"""

import argparse
import asyncio
import json
import random
import statistics
import subprocess
import time
import warnings
from collections import Counter
from pathlib import Path

from measuring import DRAGOMAN, print_table, spread

from dragoman import Translator
from dragoman.data.corpus import open_corpus

MALFORMED = [b"", b"{", b'{"q": 5}', b'{"q": "a", "source": "xx", "target": "de"}', b"\xff" * 99]


class Client:
    """One connection. It is plain, so that the server gets the cores."""

    def __init__(self, port: int):
        self.port, self.streams = port, None

    async def post(self, body: bytes) -> tuple[int, dict]:
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self.streams
        head = "POST /translate HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        size = int(head.split(b"content-length:")[1].split()[0])
        return int(head.split()[1]), json.loads(await reader.readexactly(size))

    async def translate(self, text: str) -> tuple[int, dict]:
        return await self.post(json.dumps({"q": text, "source": "en", "target": "de"}).encode())

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()


class Load:
    def __init__(self, model: Path, port: int, pid: int):
        self.translator, self.port, self.pid = Translator.load(model), port, pid
        self.texts = [source for source, _ in open_corpus(["wmt14:en-de"], "test").read()[::10]]
        self.expected = dict(zip(self.texts, self.translator.translate(self.texts), strict=True))

    async def rate(self, clients: int) -> float:
        waiting, started = list(self.texts), time.perf_counter()

        async def send(client: Client) -> None:
            while waiting:
                _, answer = await client.translate(text := waiting.pop())
                assert answer["translatedText"] == self.expected[text]
            client.close()

        await asyncio.gather(*(send(Client(self.port)) for _ in range(clients)))
        return len(self.texts) / (time.perf_counter() - started)

    async def throughput(self, rounds: int) -> float:
        offline, served = [], []
        for _ in range(rounds):
            started = time.perf_counter()
            self.translator.translate(self.texts)
            offline.append(len(self.texts) / (time.perf_counter() - started))
            served.append(await self.rate(32))
        shares = [a / b for a, b in zip(served, offline, strict=True)]
        row = [
            "Sentences a second",
            spread(offline, ".1f"),
            spread(served, ".1f"),
            spread(shares, ".0%"),
        ]
        print_table(["", "Offline", "32 clients", "Share"], [row])
        return statistics.median(served)

    async def latency(self) -> None:
        client, direct, extra = Client(self.port), [], []
        for text in self.texts[::3]:
            times = [time.perf_counter()]
            self.translator.translate(text)
            times.append(time.perf_counter())
            await client.translate(text)
            direct.append(1000 * (times[1] - times[0]))
            extra.append(1000 * (time.perf_counter() - times[1]) - direct[-1])
        client.close()
        row = ["Median milliseconds", *(f"{statistics.median(x):.1f}" for x in (direct, extra))]
        print_table(["", "Called directly", "More, for one client"], [row])

    async def overload(self, rate: float, seconds: float) -> None:
        """Requests come at twice `rate`, whatever becomes of them. One in ten more is malformed."""
        chance, outcomes, megabytes, tasks = random.Random(0), Counter(), [], set()

        async def send(text: str | None) -> None:
            client = Client(self.port)
            try:
                status, answer = await (
                    client.translate(text) if text else client.post(chance.choice(MALFORMED))
                )
                is_wrong = status == 200 and answer["translatedText"] != self.expected.get(text)
                outcomes["wrong answer" if is_wrong else f"status {status}"] += 1
            except (OSError, asyncio.IncompleteReadError):
                outcomes["no answer"] += 1
            client.close()

        started, count = time.monotonic(), round(2.2 * rate * seconds)
        for number in range(1, count + 1):
            await asyncio.sleep(started + seconds * number / count - time.monotonic())
            tasks.add(
                task := asyncio.create_task(
                    send(chance.choice(self.texts) if number % 11 else None)
                )
            )
            task.add_done_callback(tasks.discard)
            if number % (count // 5) == 0:
                status = Path(f"/proc/{self.pid}/status").read_text()
                megabytes.append(f"{int(status.split('VmRSS:')[1].split()[0]) * 1024 / 1e6:.0f}")
        await asyncio.gather(*tasks)
        header = [f"{seconds:g} s at twice capacity", *sorted(outcomes), "MB after each fifth"]
        row = [
            f"{count:,} requests",
            *(f"{outcomes[k]:,}" for k in sorted(outcomes)),
            ", ".join(megabytes),
        ]
        print_table(header, [row])


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10, help="of overload")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    command = [*DRAGOMAN, "serve", arguments.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            load = Load(
                arguments.model, int(server.stderr.readline().rpartition(":")[2]), server.pid
            )
            rate = await load.throughput(arguments.rounds)
            await load.latency()
            if arguments.minutes:
                await load.overload(rate, 60 * arguments.minutes)
        finally:
            server.terminate()


if __name__ == "__main__":
    asyncio.run(main())
