"""Voice frameworks, with their own classes for OpenAI's Realtime API, against `myna serve`."""

import asyncio

import livekit.agents as livekit
import openai
from agents.voice import OpenAIVoiceModelProvider, TTSModelSettings
from harness import PATIENCE, plain, wav
from livekit import rtc
from livekit.agents.voice import io
from livekit.plugins.openai.realtime import RealtimeModel
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.openai.realtime import events
from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService
from pipecat.workers.runner import WorkerRunner
from realtime_call import AMIABLE, BYTES_PER_MS, YOUNG_MAN, silence, speech

RATE = 24000
INSTRUCTIONS = "Answer in five words."
TURNS = {YOUNG_MAN: "young man", AMIABLE: "he might even"}


def packets_of(clip):
    sound = speech(clip) + silence(4000)
    size = 20 * BYTES_PER_MS
    return [sound[start : start + size] for start in range(0, len(sound) - size, size)]


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.02)


def check_conversation(messages, sound):
    """`messages` are roles and texts, as the framework recorded them."""
    assert [role for role, _ in messages] == ["user", "assistant"] * len(TURNS)
    assert all(words in plain(text) for words, (_, text) in zip(TURNS.values(), messages[::2], strict=True))
    assert all(plain(text) for _, text in messages[1::2])
    assert len(sound) > 500 * BYTES_PER_MS and any(sound)


class PipecatLoudspeaker(FrameProcessor):
    def __init__(self):
        super().__init__()
        self.sound = b""

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.TTSAudioRawFrame):
            self.sound += frame.audio
        await self.push_frame(frame, direction)


def test_pipecat_holds_a_conversation(server):
    async def converse():
        hearing = events.AudioInput(transcription=events.InputAudioTranscription(language="en"))
        session = events.SessionProperties(audio=events.AudioConfiguration(input=hearing))
        service = OpenAIRealtimeLLMService(
            api_key="unused",
            base_url=f"ws://{server.address}/v1/realtime",
            settings=OpenAIRealtimeLLMService.Settings(system_instruction=INSTRUCTIONS, session_properties=session),
        )
        context = LLMContext([{"role": "user", "content": "Say hello."}])
        user, assistant = LLMContextAggregatorPair(context, realtime_service_mode=True)
        loudspeaker = PipecatLoudspeaker()
        worker = PipelineWorker(Pipeline([user, service, loudspeaker, assistant]), enable_rtvi=False)
        errors = []
        worker.add_event_handler("on_pipeline_error", lambda _, frame: errors.append(frame.error))
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(worker)
        running = asyncio.create_task(runner.run())

        async def await_reply(count):
            await until(lambda: errors or [m["role"] for m in context.get_messages()].count("assistant") >= count)
            assert not errors

        try:
            await worker.queue_frame(frames.LLMRunFrame())
            await await_reply(1)
            for count, clip in enumerate(TURNS, 2):
                await worker.queue_frames([frames.InputAudioRawFrame(packet, RATE, 1) for packet in packets_of(clip)])
                await await_reply(count)
        finally:
            await worker.cancel()
            await running
        return [(message["role"], message["content"]) for message in context.get_messages()[2:]], loudspeaker.sound

    check_conversation(*asyncio.run(converse()))


class LiveKitMicrophone(io.AudioInput):
    def __init__(self):
        super().__init__(label="microphone")
        self.packets = asyncio.Queue()

    async def __anext__(self):
        packet = await self.packets.get()
        return rtc.AudioFrame(packet, RATE, 1, len(packet) // 2)


class LiveKitLoudspeaker(io.AudioOutput):
    """It plays each reply at once."""

    def __init__(self):
        super().__init__(label="loudspeaker", capabilities=io.AudioOutputCapabilities(pause=False), sample_rate=RATE)
        self.sound = b""
        self.unplayed = 0

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        self.sound += bytes(frame.data)
        self.unplayed += frame.duration

    def flush(self):
        super().flush()
        if self.unplayed:
            self.on_playback_finished(playback_position=self.unplayed, interrupted=False)
        self.unplayed = 0

    def clear_buffer(self):
        self.flush()


def test_livekit_holds_a_conversation(server):
    async def converse():
        async with livekit.utils.http_context.open():
            model = RealtimeModel(api_key="unused", base_url=f"{server.url}/v1")
            # Its own detectors of turns and interruptions may ask LiveKit's cloud, so the server's are used.
            turn_handling = {"turn_detection": "realtime_llm", "interruption": {"mode": "vad"}}
            session = livekit.AgentSession(llm=model, vad=None, turn_handling=turn_handling, aec_warmup_duration=None)
            session.input.audio = microphone = LiveKitMicrophone()
            session.output.audio = loudspeaker = LiveKitLoudspeaker()
            errors = []
            session.on("error", errors.append)
            await session.start(livekit.Agent(instructions=INSTRUCTIONS), record=False)
            try:
                for count, clip in enumerate(TURNS, 1):
                    for packet in packets_of(clip):
                        microphone.packets.put_nowait(packet)
                    await until(lambda count=count: errors or len(session.history.messages()) >= 2 * count)
                    assert not errors
            finally:
                await session.aclose()
            return [(message.role, message.text_content) for message in session.history.messages()], loudspeaker.sound

    check_conversation(*asyncio.run(converse()))


def test_the_default_voice_of_openai_agents_says_its_text(server, client):
    text = "What is the capital of France?"

    async def speak():
        async with openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key="unused") as connected:
            voice = OpenAIVoiceModelProvider(openai_client=connected).get_tts_model(None)
            return b"".join([sound async for sound in voice.run(text, TTSModelSettings())])

    heard = client.audio.transcriptions.create(model="whisper-1", file=("said.wav", wav(asyncio.run(speak()), RATE)))
    assert plain(heard.text) == plain(text)
