/* Myna's C API: transcription, voice activity detection, speech, language models, embeddings and quantization.
 *
 * Load a model, start a job on it, and take the job's events, one at a time or through a callback.
 *
 * Errors     A function that can fail returns a status, and myna_last_error() says why. A handle or pointer that it
 *            would have given is then NULL. No exception leaves the library.
 * Arguments  Text is UTF-8, and times are seconds. Myna copies what it needs before a call returns. Options and
 *            callbacks may be NULL, for the defaults, and so may any string inside options.
 * Growth     A struct starts with its size, and later versions only append to it; myna_token and myna_word never
 *            change. In one that you fill, fields that your version lacks take their defaults, and those that the
 *            library lacks must be zero, as the _init functions leave them. In one that Myna fills, read no field past
 *            its size. Ignore events of unknown types, and take an unknown status for a failure.
 * Threads    Any number of threads may use one model at once, and their jobs are batched. One thread at a time may use
 *            a job, but any may call myna_job_push, myna_job_finish and myna_job_cancel meanwhile. Callbacks run on
 *            the thread that passed them, during that call. Handles do not survive fork().
 */
#ifndef MYNA_H
#define MYNA_H

#include <stddef.h>
#include <stdint.h>

#define MYNA_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef int32_t myna_status;
enum {
  MYNA_OK = 0,
  MYNA_ERROR_FAILED = 1,   /* For a reason that has no code of its own, such as a full disk. */
  MYNA_ERROR_ARGUMENT = 2, /* An argument or option is null, malformed, out of range or unsuited to the model. */
  MYNA_ERROR_MODEL = 3,    /* The model could not be found, downloaded or read. */
  MYNA_ERROR_AUDIO = 4,    /* The recording could not be opened or decoded. */
  MYNA_ERROR_MEMORY = 5,   /* The host or the device ran out. */
  MYNA_ERROR_CANCELLED = 6
};

/* One line on this thread's last failure, valid until its next. Never NULL. */
MYNA_API const char* myna_last_error(void);

/* Of the library, such as "0.1.0". */
MYNA_API const char* myna_version(void);

/* ---- Events and callbacks ---- */

typedef struct myna_token {
  const char* bytes; /* May hold part of a character. A special token has its name, such as "<|1.20|>". */
  size_t byte_count;
  double start; /* Its own times if word times were asked for, otherwise its segment's. */
  double end;
  double probability;
  int32_t id;
  int32_t is_special;
} myna_token;

typedef struct myna_word {
  const char* text; /* With its punctuation and any space before it: a segment's words add up to its text. */
  double start;
  double end;
  double probability;
} myna_word;

typedef struct myna_segment {
  size_t size;
  const char* text;     /* Never blank, and usually with a leading space. */
  const char* language; /* Whisper's code, such as "en". */
  double start;
  double end;
  const myna_token* tokens;
  size_t token_count;
  const myna_word* words; /* None, unless word times were asked for. */
  size_t word_count;

  /* Of the window that the segment was decoded in. */
  double window_start;
  double temperature;
  double average_log_probability;
  double compression_ratio;
  double no_speech_probability;
} myna_segment;

typedef int32_t myna_event_type;
enum {
  MYNA_EVENT_NONE = 0,     /* The wait ran out. */
  MYNA_EVENT_END = 1,      /* The job is complete, and so is its info. Every later event is this one. */
  MYNA_EVENT_PROGRESS = 2, /* The job's info has changed. */
  MYNA_EVENT_WARNING = 3,  /* `text`: one line, such as of damage in a recording. */
  MYNA_EVENT_SEGMENT = 4,  /* `segment`, with its `text`, `start` and `end`. It is final. */
  MYNA_EVENT_GUESS = 5,    /* `text`: replaces the last guess at what follows a live job's segments. */
  MYNA_EVENT_SPAN = 6,     /* `start` and `end` of a stretch of speech. */
  MYNA_EVENT_SAMPLES = 7,  /* `samples`, mono at the model's rate, and the `text` that begins in them. */
  MYNA_EVENT_TEXT = 8,     /* `text`: more of a reply, in whole characters. */
  MYNA_EVENT_REASONING = 9 /* `text`: more of the reasoning before a reply. */
};

/* Fields that its type does not name are zero, and `text` is then empty. */
typedef struct myna_event {
  size_t size;
  myna_event_type type;
  const char* text;
  size_t text_size; /* A model may write a zero byte. */
  double start;
  double end;
  const myna_segment* segment;
  const float* samples;
  size_t sample_count;
} myna_event;

/* Zero it, and set `size` and what you need. A callback that returns nonzero cancels the call, which then fails with
 * MYNA_ERROR_CANCELLED. It must not throw or jump out. It may read the info of the job that is running,
 * and cancel it, but not free it or take its events. */
typedef struct myna_callbacks {
  size_t size;
  void* user_data;

  /* Asked about every 50 ms, also while nothing else happens. But only once a second while a download's server is
   * silent, and not while myna_model_load reads weights. */
  int (*should_cancel)(void* user_data);

  /* `stage` is "download" (of one file), "transcribe", "detect", "speak", "embed" or "quantize". `fraction` runs from
   * 0 to 1. */
  int (*on_progress)(void* user_data, const char* stage, double fraction);

  /* Every event of myna_job_run but MYNA_EVENT_NONE, and the warnings of other calls. Valid until it returns. */
  int (*on_event)(void* user_data, const myna_event* event);
} myna_callbacks;

/* ---- Models ---- */

typedef struct myna_model myna_model;

typedef int32_t myna_model_kind;
enum {
  MYNA_MODEL_TRANSCRIPTION = 1,
  MYNA_MODEL_VAD = 2,
  MYNA_MODEL_SPEECH = 3,
  MYNA_MODEL_LANGUAGE = 4,
  MYNA_MODEL_EMBEDDING = 5 /* Or a reranker. */
};

typedef struct myna_model_options {
  size_t size;
  const char* device;    /* "auto" (the default), "cpu", "cuda" or "cuda:N". */
  const char* precision; /* "int4", "int8" (the CPU's default), "f16" (a GPU's), "bf16" or "f32". */
  const char* cache;     /* The folder of downloads. By default, that of huggingface_hub. */
  int32_t offline;       /* Never download. HF_HUB_OFFLINE says so too. */
  int32_t threads;       /* 0: one a core. */
  int32_t context;       /* Of a language model, in tokens. 0: its own, or as many as fit in memory. */
  int32_t parallel;      /* Texts that a language model generates at once; more wait. 8. */
} myna_model_options;

typedef struct myna_model_info {
  size_t size;
  myna_model_kind kind;
  const char* path;   /* Empty for the built-in VAD model. */
  const char* device; /* For people, such as "cuda:0 (NVIDIA H200)". */

  const char* const* languages; /* The codes that a transcription model knows. */
  size_t language_count;
  const char* const* voices; /* A speech model's presets. */
  size_t voice_count;

  int32_t sample_rate; /* That it hears or speaks at. */
  int32_t context;     /* The most tokens that a language or embedding model was made for. */
  int32_t dimensions;  /* Of an embedding. 0 for a reranker. */
} myna_model_info;

/* Each _init function sets the defaults. Pass sizeof the struct. */
MYNA_API void myna_model_options_init(myna_model_options* options, size_t size);

/* `name` is a path or any name that the command line takes, such as "base.en" or "Qwen/Qwen3-0.6B-GGUF:Q8_0". NULL
 * means the command line's default transcription, VAD or speech model. A cancelled download resumes next time. */
MYNA_API myna_status myna_model_load(myna_model_kind kind, const char* name, const myna_model_options* options,
                                     const myna_callbacks* callbacks, myna_model** model);

/* Valid as long as the model. NULL for NULL. */
MYNA_API const myna_model_info* myna_model_get_info(const myna_model* model);

/* Its jobs go on, and keep the weights until they are freed too. NULL is allowed. */
MYNA_API void myna_model_free(myna_model* model);

/* ---- Jobs ---- */

typedef struct myna_job myna_job;

/* What is known so far. Strings are empty until then, and never NULL. */
typedef struct myna_job_info {
  size_t size;
  double duration; /* Of the recording: what its file claims, or 0, until all is read. Of speech: that made so far. */
  double progress; /* From 0 to 1. It stays 0 until the end if the amount of work is not known. */

  const char* language;        /* Stays empty if none was given and there was no speech. */
  double language_probability; /* 0 for myna_listen. */
  const char* document;        /* At the end: the transcript, if the options named a format. */

  const char* message;       /* At the end of a chat: the assistant's message as JSON, with any tool calls. */
  const char* finish_reason; /* At the end: "stop", "length" or "tool_calls". */
  int32_t prompt_tokens;
  int32_t cached_tokens; /* Those of the prompt that an earlier job had already computed. */
  int32_t generated_tokens;
} myna_job_info;

/* Waits up to `timeout_ms` for the next event, or without limit if that is negative. The event is valid until the next
 * call of this or myna_job_run on the job. Once a job has failed or is cancelled, every call fails alike, and
 * its untaken events are lost. */
MYNA_API myna_status myna_job_next(myna_job* job, int32_t timeout_ms, const myna_event** event);

/* Passes the job's events to the callbacks until it ends. */
MYNA_API myna_status myna_job_run(myna_job* job, const myna_callbacks* callbacks);

/* As of the last event, and valid as long as that is. NULL for NULL. */
MYNA_API const myna_job_info* myna_job_get_info(const myna_job* job);

/* The job fails with MYNA_ERROR_CANCELLED, within 50 ms if a thread waits for it. Safe in a signal handler. */
MYNA_API void myna_job_cancel(myna_job* job);

/* Cancels the job if it has not ended. NULL is allowed. No call on the job may begin after this one, but the call that
 * finished or cancelled it need not have returned. */
MYNA_API void myna_job_free(myna_job* job);

/* ---- Transcription and voice activity ---- */

/* A recording. Zero it, and set `size` and one of `path`, `bytes` and `samples`. */
typedef struct myna_audio {
  size_t size;
  const char* path;  /* Any audio or video file. Waiting on a pipe cannot be cancelled. */
  const void* bytes; /* The contents of such a file. */
  size_t byte_count;
  const float* samples; /* Mono, from -1 to 1. NaN and infinity count as silence. */
  size_t sample_count;
  int64_t sample_rate; /* Of `samples`. 0: 16000. */
  double offset;       /* To skip. Times in results still count from the recording's start. */
  double duration;     /* To read. 0: all. */
} myna_audio;

typedef struct myna_vad_options {
  size_t size;
  double threshold;         /* Speech starts at this probability. 0.5. */
  double silence_threshold; /* It ends below this one. Negative, the default: 0.15 less. */
  double min_speech;        /* NaN, the default: 0.1 for a transcription, otherwise 0.25. */
  double min_silence;       /* 0.1. */
  double max_speech;        /* Infinity. */
  double padding;           /* At both ends of a span. NaN, the default: 0.3 for a transcription, otherwise 0.03. */
} myna_vad_options;

typedef struct myna_transcribe_options {
  size_t size;
  const char* language;        /* A code or an English name. Several, with commas, are a shortlist. Default: detect. */
  const char* prompt;          /* Text taken to precede the recording. */
  const char* hotwords;        /* Names and terms to favour. */
  const char* grammar;         /* GBNF. Each stretch of speech must be one of its sentences. */
  const char* format;          /* For the info's `document`: "txt", "json", "srt", "vtt", "tsv", "csv" or "lrc". */
  const myna_vad_options* vad; /* NULL: the defaults. */

  int32_t use_vad;              /* 1. With 0, windows follow each other as in Whisper's own algorithm. */
  int32_t max_context;          /* Without VAD, tokens of previous text that a window sees. 223. */
  int32_t translate;            /* Into English. */
  int32_t word_times;           /* The formats "srt" and "vtt" turn it on. */
  int32_t language_per_stretch; /* Detect anew for each stretch of speech. */
  int32_t suppress_non_speech;  /* Brackets, music notes and the like. 1. */
  int32_t beam_size;            /* From 1 to 16. 5. */
  int32_t best_of;              /* Samples drawn at a temperature above zero. 5. */

  double temperature;           /* 0. */
  double temperature_step;      /* A window that fails a limit is decoded again this much hotter. 0.2; 0: never. */
  double max_compression_ratio; /* 2.4. */
  double min_log_probability;   /* Mean over a window's tokens. -1. */
  double no_speech_threshold;   /* Above it, a window that also fails min_log_probability is silence. 0.6. */
  uint64_t seed;                /* 0. Never random, so that a transcript can be repeated. */

  /* For myna_listen. */
  double phrase_pause;   /* The silence that ends a phrase. 0.5. */
  double guess_interval; /* New speech between guesses. 0.7; 0: no guesses. */
  double max_phrase;     /* Speech with no such pause is cut by this length. 15. */
} myna_transcribe_options;

MYNA_API void myna_vad_options_init(myna_vad_options* options, size_t size);
MYNA_API void myna_transcribe_options_init(myna_transcribe_options* options, size_t size);

/* Gives segments, in order. The recording is read as events are taken, so a file of any length needs little memory. */
MYNA_API myna_status myna_transcribe(myna_model* model, const myna_audio* audio, const myna_transcribe_options* options,
                                     myna_job** job);

/* Captions mono samples as they are pushed: gives guesses and segments. */
MYNA_API myna_status myna_listen(myna_model* model, int32_t sample_rate, const myna_transcribe_options* options,
                                 myna_job** job);

/* Does not wait for the model. */
MYNA_API myna_status myna_job_push(myna_job* job, const float* samples, size_t count);

/* No more samples will come. */
MYNA_API myna_status myna_job_finish(myna_job* job);

/* Gives spans, in order. `model` is a VAD model. */
MYNA_API myna_status myna_detect_speech(myna_model* model, const myna_audio* audio, const myna_vad_options* options,
                                        myna_job** job);

/* ---- Speech ---- */

typedef struct myna_speech_options {
  size_t size;
  const char* voice;            /* One of the model's presets, or a voice saved by `myna voices`. */
  const myna_audio* clone;      /* In place of `voice`: a few seconds of the voice to imitate. */
  const char* clone_transcript; /* What is said in them. Optional, but the likeness is closer with it. */
  const char* language;         /* An ISO 639-1 code or an English name. */
  const char* instruction;      /* Describes the voice or the delivery, for a model that follows one. */
  double speed;                 /* From 0.25 to 4. 1. */
  uint64_t seed;                /* 0. Another gives another reading. */
} myna_speech_options;

MYNA_API void myna_speech_options_init(myna_speech_options* options, size_t size);

/* Gives samples. The model rests while seconds of them are untaken. */
MYNA_API myna_status myna_speak(myna_model* model, const char* text, const myna_speech_options* options,
                                myna_job** job);

/* `path` ends in .wav, .mp3, .opus, .aac, .flac or .pcm. After a failure it holds what it held before. */
MYNA_API myna_status myna_speak_to_file(myna_model* model, const char* text, const myna_speech_options* options,
                                        const char* path, const myna_callbacks* callbacks);

/* ---- Language models ---- */

typedef struct myna_generate_options {
  size_t size;
  const char* schema;      /* A JSON Schema that the answer must match. */
  const char* grammar;     /* Or GBNF. */
  const char* const* stop; /* Strings that end the text, and are left out of it. */
  size_t stop_count;

  /* For myna_chat. */
  const char* tools;        /* A JSON array, as in OpenAI's chat API. */
  const char* tool_choice;  /* "auto" (the default), "none", "required" or a tool's name. */
  int32_t thinking;         /* 1 or 0. Negative, the default: as the model's template has it. */
  int32_t reasoning_budget; /* In tokens. Negative, the default: no limit. */

  int32_t max_tokens; /* 0: until the context is full. */

  /* The defaults, a negative top_k and NaN for the rest, mean what the model's files recommend. */
  int32_t top_k;
  double temperature; /* 0 takes the likeliest token. */
  double top_p;
  double min_p;
  double repetition_penalty;
  double presence_penalty;
  double frequency_penalty;

  int64_t seed; /* Negative, the default: a random one. */
} myna_generate_options;

MYNA_API void myna_generate_options_init(myna_generate_options* options, size_t size);

/* Gives reasoning and text. `messages` is a JSON array, as in OpenAI's chat API. To go on, append the info's `message`
 * and the next one: the model remembers what it computed for the earlier ones. */
MYNA_API myna_status myna_chat(myna_model* model, const char* messages, const myna_generate_options* options,
                               myna_job** job);

/* Gives the text that continues `prompt`, to which no template is applied. */
MYNA_API myna_status myna_complete(myna_model* model, const char* prompt, const myna_generate_options* options,
                                   myna_job** job);

/* ---- Embeddings ---- */

/* `vectors` has room for `count` times the model's dimensions. A text that is too long is cut, with a warning. */
MYNA_API myna_status myna_embed(myna_model* model, const char* const* texts, size_t count,
                                const myna_callbacks* callbacks, float* vectors);

/* `scores` has room for `count` logits: the higher, the more relevant. `model` is a reranker. */
MYNA_API myna_status myna_rerank(myna_model* model, const char* query, const char* const* documents, size_t count,
                                 const myna_callbacks* callbacks, float* scores);

/* ---- Quantization ---- */

typedef struct myna_quantize_options {
  size_t size;
  const char* type;              /* As for `myna quantize --type`. "Q4_K_M". */
  const char* importance_matrix; /* A file of `myna imatrix` or llama.cpp, to weigh errors by. */
  int32_t pure;                  /* Give no matrix more bits than the rest. */
  int32_t threads;               /* 0: one a core. */
} myna_quantize_options;

MYNA_API void myna_quantize_options_init(myna_quantize_options* options, size_t size);

/* Writes the model `name` as GGUF, or in whisper.cpp's format if `path` ends in .bin. After a failure `path` holds what
 * it held before. Qwen3-TTS's codec goes beside it, as qwen3-tts-tokenizer-f16.gguf, unless that file is there. */
MYNA_API myna_status myna_quantize(const char* name, const char* path, const myna_quantize_options* options,
                                   const myna_callbacks* callbacks);

#ifdef __cplusplus
}
#endif

#endif /* MYNA_H */
