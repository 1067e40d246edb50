"""The keywords of each method. scripts/python_options.py writes this file from the library's tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from myna._audio import Audio, FilePath


class ModelOptions(TypedDict, total=False):
    # cpu, cuda[:N], vulkan[:N], or auto for a GPU if one works; the default is $MYNA_DEVICE, or auto.
    device: str | None
    # Of unquantized weights; f32 is exact. The default is int8, but f16 on a GPU; embeddings get more bits.
    precision: str | None
    # The most threads to use; 0 means one for each core. The default is 0.
    threads: int | None
    # A Silero VAD model, in place of the one built in.
    vad_model: FilePath | None
    # The network that finds speakers' turns in a window.
    segmenter: FilePath | None
    # The network that tells voices apart.
    speaker_model: FilePath | None
    # Tokens of prompt and output together; 0 means the model's limit, or as many as fit in memory. The default is 0.
    context: int | None
    # Requests that a model works on at once; more wait. The default is 8.
    parallel: int | None
    # Of the KV cache; by default k12v8 where that suits the model, the precision and the processor.
    cache_type: str | None
    # Layers to put on the GPU, with the rest on the CPU; by default, as many as fit.
    gpu_layers: int | None
    # Guess tokens ahead; the text is the same either way. The default is True.
    speculation: bool | None
    # A LoRA adapter, as a GGUF file or a PEFT folder, with any scale after a colon.
    lora: FilePath | Sequence[FilePath] | None
    # A GGUF file of directions that steer the model, with any scale after a colon.
    control_vector: FilePath | Sequence[FilePath] | None
    # The only layers that control vectors steer, counted from 0.
    control_layers: str | None
    # What guesses ahead: a smaller model with the same vocabulary, or a head such as EAGLE-3.
    draft_model: FilePath | None
    # A Jinja chat template, in place of the model's own.
    template: str | None
    # The folder that downloads go to; the default is huggingface_hub's.
    cache: FilePath | None
    # Never download. The default is False.
    offline: bool | None
    # 0 always takes the likeliest token.
    temperature: float | None
    # Makes the text repeatable; by default it is random.
    seed: int | None
    # Keep this many likeliest tokens; 0 keeps all.
    top_k: int | None
    # Keep the likeliest tokens that add up to this probability.
    top_p: float | None
    # Keep tokens at least this many times as likely as the best.
    min_p: float | None
    # Keep the most typical tokens that add up to this probability.
    typical_p: float | None
    # Divides the logits of recent tokens, those of the prompt included; 1 is none.
    repetition_penalty: float | None
    # Subtracted once from the logit of a token in the recent output.
    presence_penalty: float | None
    # Subtracted from a token's logit for each time that it is in the recent output.
    frequency_penalty: float | None
    # Tokens that count as recent; -1 for all.
    penalty_window: int | None
    # The presence and frequency penalties count the prompt's tokens too.
    penalize_prompt: bool | None
    # DRY's penalty for extending a repeat; 0 is none.
    dry_multiplier: float | None
    # The penalty's growth with each token of the repeat.
    dry_base: float | None
    # Repeats of up to this many tokens are free.
    dry_allowed_length: int | None
    # Tokens to search for repeats; -1 for all.
    dry_window: int | None
    # No repeat reaches across this text.
    dry_breaker: str | Sequence[str] | None
    # How often XTC drops the likeliest tokens.
    xtc_probability: float | None
    # Of the tokens that are at least this likely, XTC keeps only the least likely.
    xtc_threshold: float | None
    # Keep tokens whose logit is within this many standard deviations of the best; 0 or less keeps all.
    top_n_sigma: float | None
    # Top-p, min-p, typical-p and XTC keep at least this many tokens.
    min_keep: int | None
    # The temperature falls by up to this where the model is sure, and rises by as much where it is not.
    dynatemp_range: float | None
    # That temperature follows this power of the entropy.
    dynatemp_exponent: float | None
    # If adaptive_p is among the samplers, favour tokens of about this probability; below 0 is none.
    adaptive_target: float | None
    # How long adaptive-p remembers its choices.
    adaptive_decay: float | None
    # The rules to apply, in order; by default penalties,dry,top_n_sigma,top_k,typ_p,top_p,min_p,xtc,temperature.
    samplers: str | Sequence[str] | None
    # Use this version of Mirostat in place of every rule but the bias and the temperature; 0 is none.
    mirostat: int | None
    # The surprise that Mirostat aims at, in bits.
    mirostat_tau: float | None
    # Mirostat's learning rate.
    mirostat_eta: float | None
    # Report the probabilities that the rules leave, and not the model's own.
    post_sampling_probs: bool | None
    # Added to a token's logit, from -100 to 100; -inf bans the token.
    logit_bias: str | Sequence[str] | Mapping[int, float] | None


class AudioOptions(TypedDict, total=False):
    # The rate of an array of samples. The default is 16000.
    sample_rate: int | None
    # Start here, in seconds or as [H:]M:S. Times in the results still count from the recording's start. The default is
    # 0.
    offset: float | None
    # Stop after this long.
    duration: float | None
    # The audio track to read: its number from 1, its language, or all.
    track: str | None


class VadOptions(TypedDict, total=False):
    # Speech starts at this probability. The default is 0.5.
    threshold: float | None
    # Speech ends below this probability; by default, 0.15 less than the threshold.
    silence_threshold: float | None
    # Drop shorter speech. The default is 0.25.
    min_speech: float | None
    # Bridge shorter silence. The default is 0.1.
    min_silence: float | None
    # Split longer speech.
    max_speech: float | None
    # Keep this much on both sides of speech. The default is 0.03.
    padding: float | None


class DetectOptions(AudioOptions, VadOptions, total=False):
    pass


class DiarizeOptions(AudioOptions, total=False):
    # Label speakers by their voices: auto, their number, or a range such as 2-5.
    speakers: str | int | None
    # Give this name to the voice in that recording, of which ten seconds are enough.
    speaker: FilePath | Sequence[FilePath] | Mapping[str, FilePath | Sequence[FilePath]] | None


class DecodeOptions(TypedDict, total=False):
    # The options that start with vad_, as a dict and without that prefix.
    vad: VadOptions | None
    # A code or English name, or a shortlist to detect from; by default it is detected.
    language: str | Sequence[str] | None
    # Detect the language anew for each stretch of speech. The default is False.
    language_per_stretch: bool | None
    # Translate into English. The default is False.
    translate: bool | None
    # Text taken to precede the speech, which sets spelling and style.
    prompt: str | None
    # Without the VAD, keep the prompt before every window, as it always is with the VAD. The default is False.
    carry_prompt: bool | None
    # Names and terms to favour throughout.
    hotwords: str | Sequence[str] | None
    # Without the VAD, the tokens of previous text that a window sees. The default is 223.
    max_context: int | None
    # Each stretch of speech must be a sentence of this GBNF grammar.
    grammar: str | None
    # Suppress notes such as [Music]. The default is True.
    suppress_non_speech: bool | None
    # Time each word, as subtitles always do. The default is False.
    word_times: bool | None
    # Encoder frames of 20 ms in a window; 1500 is all, and 0 fits the window to short speech. The default is 0.
    audio_context: int | None
    # Hypotheses to keep in the beam search; 1 is greedy. The default is 5.
    beam_size: int | None
    # Samples to draw at a temperature above 0. The default is 5.
    best_of: int | None
    # Of the first attempt at a window. The default is 0.
    temperature: float | None
    # Added for each retry of a window that looks wrong, up to 1; 0 means no retries. The default is 0.2.
    temperature_step: float | None
    # Retry a window whose text compresses more than this, as a loop does. The default is 2.4.
    max_compression_ratio: float | None
    # Retry a window whose tokens' mean log probability is below this. The default is -1.
    min_log_probability: float | None
    # Retry a window whose last 32 tokens have less entropy, in nats, as whisper.cpp does. The default is 0.
    min_entropy: float | None
    # Above this probability of no speech, a doubtful window is silence. The default is 0.6.
    no_speech_threshold: float | None
    # For the samples drawn at a temperature above 0. The default is 0.
    seed: int | None
    # Speech starts at this probability. The default is 0.5.
    vad_threshold: float | None
    # Speech ends below this probability; by default, 0.15 less than the threshold.
    vad_silence_threshold: float | None
    # Drop shorter speech. The default is 0.1.
    vad_min_speech: float | None
    # Bridge shorter silence. The default is 0.1.
    vad_min_silence: float | None
    # Split longer speech.
    vad_max_speech: float | None
    # Keep this much on both sides of speech. The default is 0.3.
    vad_padding: float | None
    # A glossary, with a word or phrase, a comma and its replacement on each line.
    replace: str | None
    # Write plain text in paragraphs, for reading. The default is False.
    paragraphs: bool | None
    # Characters in a line of a subtitle. The default is 42.
    max_line_width: int | None
    # Lines in a subtitle. The default is 2.
    max_lines: int | None
    # Show a subtitle at least this long. The default is 0.834.
    min_cue_duration: float | None
    # Show a subtitle at most this long. The default is 7.
    max_cue_duration: float | None
    # The most characters a second in a subtitle; 0 is no limit. The default is 20.
    reading_speed: float | None
    # Leave this much time between two subtitles. The default is 0.084.
    cue_gap: float | None
    # Keep a subtitle this long after its last word. The default is 0.5.
    cue_hold: float | None
    # Keep an article on the line of the next word. The default is True.
    bind_articles: bool | None
    # Label speakers by their voices: auto, their number, or a range such as 2-5. Or label each of the channels, or mark
    # a tinydiarize model's turns.
    speakers: str | int | None
    # Give this name to the voice in that recording, of which ten seconds are enough.
    speaker: FilePath | Sequence[FilePath] | Mapping[str, FilePath | Sequence[FilePath]] | None
    # Of the result's document, such as txt, json, srt or vtt.
    format: str | None


class TranscribeOptions(AudioOptions, DecodeOptions, total=False):
    # Use the VAD to skip silence and to cut the audio at pauses. The default is True.
    use_vad: bool | None


class ListenOptions(DecodeOptions, total=False):
    # The silence that ends a phrase. The default is 0.5.
    phrase_pause: float | None
    # New speech between guesses at the open phrase; 0 means no guesses. The default is 0.7.
    guess_interval: float | None
    # Speech with no such pause is cut at its best break by this length. The default is 15.
    max_phrase: float | None


class ConvertOptions(TypedDict, total=False):
    # A glossary, with a word or phrase, a comma and its replacement on each line.
    replace: str | None
    # Write plain text in paragraphs, for reading. The default is False.
    paragraphs: bool | None
    # Name the speaker who has this number or name, as in 1=Ada. Speakers with one name become one.
    rename: str | Sequence[str] | Mapping[Any, str] | None
    # Characters in a line of a subtitle. The default is 42.
    max_line_width: int | None
    # Lines in a subtitle. The default is 2.
    max_lines: int | None
    # Show a subtitle at least this long. The default is 0.834.
    min_cue_duration: float | None
    # Show a subtitle at most this long. The default is 7.
    max_cue_duration: float | None
    # The most characters a second in a subtitle; 0 is no limit. The default is 20.
    reading_speed: float | None
    # Leave this much time between two subtitles. The default is 0.084.
    cue_gap: float | None
    # Keep a subtitle this long after its last word. The default is 0.5.
    cue_hold: float | None
    # Keep an article on the line of the next word. The default is True.
    bind_articles: bool | None
    # Cut the cues of SRT or WebVTT anew, as any change to the layout of subtitles also does. The default is False.
    recut: bool | None
    # Of the result's document, such as txt, json, srt or html.
    format: str | None


class SpeechOptions(TypedDict, total=False):
    # A few seconds of a voice to imitate, in place of `voice`.
    clone: Audio | None
    # The rate of `clone`, if it is an array. The default is 16000.
    clone_sample_rate: int | None
    # One of the model's presets, a voice saved by `myna voices`, or on the command line a recording to clone.
    voice: str | None
    # An ISO 639-1 code or an English name; by default the model chooses.
    language: str | None
    # Describes the voice or the delivery, for a model that follows instructions.
    instruction: str | None
    # How many times faster than usual to speak, from 0.25 to 4. The default is 1.
    speed: float | None
    # Another seed gives another reading. The default is 0.
    seed: int | None
    # Start at the first clause, not the first sentence. The default is False.
    eager: bool | None
    # Follow SSML, and leave out HTML's tags, comments and front matter; off reads them as text. The default is True.
    markup: bool | None
    # Pronunciations, one a line: word = other words, or word = /IPA/.
    lexicon: str | None
    # What is said in the recording to clone, which makes the likeness closer.
    clone_transcript: str | None


class GenerateOptions(TypedDict, total=False):
    # The most tokens to generate, if the context has room.
    max_tokens: int | None
    # End before this text.
    stop: str | Sequence[str] | None
    # Allow only JSON that is valid under this JSON Schema.
    schema: Mapping[str, Any] | Sequence[Any] | None
    # Allow only the sentences of this GBNF grammar.
    grammar: str | None
    # 0 always takes the likeliest token.
    temperature: float | None
    # Makes the text repeatable; by default it is random.
    seed: int | None
    # Keep this many likeliest tokens; 0 keeps all.
    top_k: int | None
    # Keep the likeliest tokens that add up to this probability.
    top_p: float | None
    # Keep tokens at least this many times as likely as the best.
    min_p: float | None
    # Keep the most typical tokens that add up to this probability.
    typical_p: float | None
    # Divides the logits of recent tokens, those of the prompt included; 1 is none.
    repetition_penalty: float | None
    # Subtracted once from the logit of a token in the recent output.
    presence_penalty: float | None
    # Subtracted from a token's logit for each time that it is in the recent output.
    frequency_penalty: float | None
    # Tokens that count as recent; -1 for all.
    penalty_window: int | None
    # The presence and frequency penalties count the prompt's tokens too.
    penalize_prompt: bool | None
    # DRY's penalty for extending a repeat; 0 is none.
    dry_multiplier: float | None
    # The penalty's growth with each token of the repeat.
    dry_base: float | None
    # Repeats of up to this many tokens are free.
    dry_allowed_length: int | None
    # Tokens to search for repeats; -1 for all.
    dry_window: int | None
    # No repeat reaches across this text.
    dry_breaker: str | Sequence[str] | None
    # How often XTC drops the likeliest tokens.
    xtc_probability: float | None
    # Of the tokens that are at least this likely, XTC keeps only the least likely.
    xtc_threshold: float | None
    # Keep tokens whose logit is within this many standard deviations of the best; 0 or less keeps all.
    top_n_sigma: float | None
    # Top-p, min-p, typical-p and XTC keep at least this many tokens.
    min_keep: int | None
    # The temperature falls by up to this where the model is sure, and rises by as much where it is not.
    dynatemp_range: float | None
    # That temperature follows this power of the entropy.
    dynatemp_exponent: float | None
    # If adaptive_p is among the samplers, favour tokens of about this probability; below 0 is none.
    adaptive_target: float | None
    # How long adaptive-p remembers its choices.
    adaptive_decay: float | None
    # The rules to apply, in order; by default penalties,dry,top_n_sigma,top_k,typ_p,top_p,min_p,xtc,temperature.
    samplers: str | Sequence[str] | None
    # Use this version of Mirostat in place of every rule but the bias and the temperature; 0 is none.
    mirostat: int | None
    # The surprise that Mirostat aims at, in bits.
    mirostat_tau: float | None
    # Mirostat's learning rate.
    mirostat_eta: float | None
    # Report the probabilities that the rules leave, and not the model's own.
    post_sampling_probs: bool | None
    # Added to a token's logit, from -100 to 100; -inf bans the token.
    logit_bias: str | Sequence[str] | Mapping[int, float] | None


class CompleteOptions(GenerateOptions, total=False):
    # Fill in the text between the prompt and this.
    suffix: str | None


class ChatOptions(GenerateOptions, total=False):
    # An array of tools, as OpenAI's API takes them.
    tools: Mapping[str, Any] | Sequence[Any] | None
    # auto (the default), none, required, or the name of the tool to call.
    tool_choice: str | None
    # Whether a model that can reason does so; by default, as its template has it.
    thinking: bool | None
    # none, low, medium or high, for a model whose template has such levels.
    reasoning_effort: str | None
    # End the reasoning after this many tokens.
    reasoning_budget: int | None
    # auto and deepseek set the reasoning apart, none leaves it in the content, and deepseek-legacy does both. The
    # default is auto.
    reasoning_format: str | None
    # Leave out the oldest turns when the conversation fills the context. The default is False.
    truncate: bool | None
    # Whether the prompt begins a new turn; by default it does, unless the last message is continued.
    add_generation_prompt: bool | None
    # Whether a last message of the assistant's is continued; by default it is.
    continue_final_message: bool | None


class QuantizeOptions(TypedDict, total=False):
    # As llama.cpp names it, such as Q8_0 or IQ4_XS; the default is Q4_K_M.
    type: str | None
    # Give no matrix more bits than the rest. The default is False.
    pure: bool | None
    # Weigh errors by this file of `myna imatrix` or llama.cpp.
    importance_matrix: FilePath | None
    # How hard to search for each block's scale; the default depends on the type.
    search: str | None
    # The most threads to use; 0 means one for each core. The default is 0.
    threads: int | None
