"""The network may cut a response anywhere: inside a sample, a character or an event."""

import json
import random
import struct

READ = """async ([pieces, asEvents]) => {
    const { chunksOf, eventsOf } = await import("./common/api.js");
    const { samplesOf } = await import("./audio/pcm.js");
    const response = new Response(new ReadableStream({ start(stream) {
        for (const piece of pieces) stream.enqueue(Uint8Array.from(piece));
        stream.close();
    }}));
    const all = await Array.fromAsync(asEvents ? eventsOf(response) : samplesOf(chunksOf(response)));
    return asEvents ? all : all.flatMap((samples) => [...samples]);
}"""


def cut(data, rng):
    ends = sorted(rng.choices(range(len(data)), k=rng.randrange(40)))
    return [list(data[begin:end]) for begin, end in zip([0, *ends], [*ends, len(data)], strict=True)]


def test_samples_and_events_survive_any_cuts(visit):
    page, rng = visit("chat"), random.Random(1)
    for _ in range(10):
        samples = [rng.randrange(-32768, 32768) for _ in range(rng.randrange(1, 1500))]
        assert page.evaluate(READ, [cut(struct.pack(f"<{len(samples)}h", *samples), rng), False]) == samples

        events = [{"text": "".join(rng.choices("aé鳥🐦\n\u2028", k=9))} for _ in range(5)]
        body = "".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events)
        assert page.evaluate(READ, [cut(body.encode(), rng), True]) == events
