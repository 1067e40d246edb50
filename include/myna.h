/* Myna's C API: transcription, voice activity detection (VAD), speech, language models, embeddings and quantization.
 *
 * Load a model, start a job on it, and take the job's events, either one at a time or through a callback.
 *
 * Errors     A function that can fail returns a status, and myna_last_error() then says why. Any handle or pointer
 *            that the function would have given is set to NULL. No C++ exception leaves the library.
 * Arguments  Text is UTF-8, and times are in seconds. Myna copies whatever it needs before a call returns. Passing
 *            NULL for options or callbacks selects the defaults, and so does a NULL string inside an options struct.
 * Versions   Every struct starts with its own size, and later versions only append fields; myna_token, myna_word and
 *            myna_setting never change. When you fill a struct, the fields that your header lacks take their defaults,
 *            and the fields that the library lacks must be zero, as the _init functions leave them. When Myna fills a
 *            struct, read no field that lies past its size. Ignore events of unknown types, and treat an unknown
 *            status as a failure.
 * Threads    Any number of threads may use one model at once, and their jobs are batched. Only one thread at a time may
 *            use a job, except that any thread may call myna_job_push, myna_job_finish and myna_job_cancel. Callbacks
 *            run on the thread that passed them, during that call. Handles do not survive fork().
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
  MYNA_ERROR_FAILED = 1,   /* The cause has no code of its own. A full disk is an example. */
  MYNA_ERROR_ARGUMENT = 2, /* An argument or option is NULL, malformed, out of range or unsuited to the model. */
  MYNA_ERROR_MODEL = 3,    /* The model could not be found, downloaded or read. */
  MYNA_ERROR_AUDIO = 4,    /* The recording could not be opened or decoded. */
  MYNA_ERROR_MEMORY = 5,   /* The host or the GPU ran out of memory. */
  MYNA_ERROR_CANCELLED = 6,
  MYNA_ERROR_DEVICE = 7 /* The GPU has failed, and only a new process can use it again. */
};

/* Describes this thread's last failure in one line, which is valid until its next failure. It is never NULL. */
MYNA_API const char* myna_last_error(void);

/* The version of the library, such as "0.1.0". */
MYNA_API const char* myna_version(void);

/* ---- Options by name ---- */

/* Each options struct has typed fields for the common options, and ends with a list of settings, which reaches every
 * option. Settings are applied after the typed fields, in order. */
typedef struct myna_setting {
  const char* name;  /* As myna_list_options gives it, such as "beam_size". */
  const char* value; /* Spelled as on the command line, such as "3" or "true". Repeat a setting to give a list. */
} myna_setting;

typedef int32_t myna_option_type;
enum {
  MYNA_OPTION_TRUTH = 1, /* "true" or "false". */
  MYNA_OPTION_INTEGER = 2,
  MYNA_OPTION_NUMBER = 3,
  MYNA_OPTION_TEXT = 4,
  MYNA_OPTION_PATH = 5,     /* The name of a file or a model, which need not be UTF-8. */
  MYNA_OPTION_DOCUMENT = 6, /* A long text such as a grammar. Give the text itself, not the name of a file. */
  MYNA_OPTION_JSON = 7
};

typedef struct myna_option {
  size_t size;
  const char* name;
  const char* help;
  const char* expected;      /* The values that it takes, such as "a whole number from 1 to 16". */
  const char* default_value; /* It is empty if the option is not set by default, or if the model decides. */
  myna_option_type type;
  int32_t is_list;
} myna_option;

/* Lists the options of one of the functions myna_model_load, myna_transcribe, myna_listen, myna_detect_speech,
 * myna_diarize, myna_convert, myna_speak, myna_chat, myna_complete and myna_quantize, which is given by its name. The
 * list ends with NULL, and stays valid while the library is loaded. */
MYNA_API myna_status myna_list_options(const char* function, const myna_option* const** options);

/* ---- Events and callbacks ---- */

typedef struct myna_token {
  const char* bytes; /* They may hold only part of a character. A special token has its name, such as "<|1.20|>". */
  size_t byte_count;
  double start; /* A token has its own times if word times were asked for, and otherwise its segment's. */
  double end;
  double probability;
  int32_t id;
  int32_t is_special;
} myna_token;

typedef struct myna_word {
  const char* text; /* It includes punctuation and any leading space, so a segment's words add up to its text. */
  double start;
  double end;
  double probability;
} myna_word;

/* Where a text that myna_align has timed disagrees with its recording. */
typedef int32_t myna_mismatch;
enum {
  MYNA_MISMATCH_NONE = 0,
  MYNA_MISMATCH_NOT_SAID = 1,   /* The segment is text that was not said. It takes no time, unless it is a subtitle. */
  MYNA_MISMATCH_NOT_IN_TEXT = 2 /* The segment is speech that the text lacks, as the model heard it. */
};

typedef struct myna_segment {
  size_t size;
  const char* text;     /* It is never blank, and usually starts with a space. */
  const char* language; /* An ISO 639 code, such as "en". */
  double start;
  double end;
  const myna_token* tokens;
  size_t token_count;
  const myna_word* words; /* There are none unless word times were asked for. */
  size_t word_count;

  /* These five describe the window of audio in which the segment was decoded. */
  double window_start;
  double temperature;
  double average_log_probability;
  double compression_ratio;
  double no_speech_probability;

  int32_t speaker;   /* Of all its words, counted from 1. It is 0 unless the setting "speakers" labels them. */
  int32_t ends_turn; /* With the setting speakers=turns, whether another speaker follows. */

  myna_mismatch mismatch;
  int32_t starts_paragraph; /* Whether a paragraph of the text that was aligned starts here. */

  const char* speaker_name;  /* It is empty unless the setting "speaker" has named this voice. */
  const uint8_t* overlapped; /* For each word, whether another speaker talks at the same time. */
} myna_segment;

typedef int32_t myna_event_type;
enum {
  MYNA_EVENT_NONE = 0,      /* The timeout passed with no event. */
  MYNA_EVENT_END = 1,       /* The job is complete, and so is its info. Every later event is this one. */
  MYNA_EVENT_PROGRESS = 2,  /* The job's info has changed. */
  MYNA_EVENT_WARNING = 3,   /* `text` is one line on what the work went on in spite of, such as a damaged recording. */
  MYNA_EVENT_SEGMENT = 4,   /* `segment` is final. The event repeats its `text`, `start` and `end`. */
  MYNA_EVENT_GUESS = 5,     /* `text` is a live job's guess at what follows its segments. It replaces the last guess. */
  MYNA_EVENT_SPAN = 6,      /* `start` and `end` bound a stretch of speech. */
  MYNA_EVENT_SAMPLES = 7,   /* `samples` are mono, at the model's rate. `text` is the text that begins in them. */
  MYNA_EVENT_TEXT = 8,      /* `text` is more of a reply, in whole characters. */
  MYNA_EVENT_REASONING = 9, /* `text` is more of the reasoning that comes before a reply. */
  MYNA_EVENT_TURN = 10      /* `speaker` talks from `start` to `end`. `text` is any name that the voice has. */
};

/* The fields that an event's type does not mention are zero, except that `text` is then an empty string. */
typedef struct myna_event {
  size_t size;
  myna_event_type type;
  const char* text;
  size_t text_size; /* Use this rather than strlen, because a model may write a zero byte. */
  double start;
  double end;
  const myna_segment* segment;
  const float* samples;
  size_t sample_count;
  int32_t speaker; /* Counted from 1. */
} myna_event;

/* Zero this struct, and then set `size` and the callbacks that you need. A callback that returns nonzero cancels the
 * call, which then fails with MYNA_ERROR_CANCELLED. A callback must not throw or jump out. It may read the running
 * job's info and cancel the job, but it must not free the job or take its events. */
typedef struct myna_callbacks {
  size_t size;
  void* user_data;

  /* It is called about every 50 ms, even while nothing else happens. It is called only once a second while a
   * download's server is silent, and not at all while myna_model_load reads weights. */
  int (*should_cancel)(void* user_data);

  /* `stage` is "download" (of one file), "transcribe", "detect", "diarize", "speak", "embed" or "quantize". `fraction`
   * runs from 0 to 1. */
  int (*on_progress)(void* user_data, const char* stage, double fraction);

  /* It gets every event of myna_job_run except MYNA_EVENT_NONE, and the warnings of the other calls. The event is valid
   * until the callback returns. */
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
  MYNA_MODEL_EMBEDDING = 5, /* A reranker may be loaded as this kind too. */
  MYNA_MODEL_RERANKING = 6,
  MYNA_MODEL_DIARIZATION = 8 /* Its name is the segmenter's, and the setting "speaker_model" names the other half. */
};

typedef struct myna_model_options {
  size_t size;

  /* "auto", "cpu", "cuda[:N]" or "vulkan[:N]". The default is $MYNA_DEVICE or else "auto", but "cpu" for a VAD. */
  const char* device;

  /* "int4", "int8", "f16", "bf16" or "f32". The default is "int8", but "f16" on a GPU; embeddings get more bits. */
  const char* precision;

  const char* cache; /* The folder that downloads go to. The default is huggingface_hub's. */
  int32_t offline;   /* If it is nonzero, nothing is downloaded. The variable HF_HUB_OFFLINE has the same effect. */
  int32_t threads;   /* The default, 0, means one for each core. */
  int32_t context;   /* A language model's, in tokens. The default, 0, means its own limit or what fits in memory. */
  int32_t parallel;  /* How many texts a language model generates at once, while more wait. The default is 8. */

  /* These include "lora", "draft_model", "cache_type", "template" and the default sampling, such as "temperature". */
  const myna_setting* settings;
  size_t setting_count;
} myna_model_options;

typedef struct myna_model_info {
  size_t size;
  myna_model_kind kind;
  const char* path;   /* It is empty for the built-in VAD model. */
  const char* device; /* A description for people, such as "cuda:0 (NVIDIA H200)". */

  const char* const* languages; /* The codes of the languages that a transcription model knows. */
  size_t language_count;
  const char* const* voices; /* The names of a speech model's preset voices. */
  size_t voice_count;

  int32_t sample_rate; /* The rate at which the model hears or speaks, in Hz. */
  int32_t context;     /* The most tokens that a language or embedding model was made for. */
  int32_t dimensions;  /* The length of an embedding. It is 0 for a reranker. */
} myna_model_info;

/* Each _init function fills a struct with the defaults. Pass sizeof the struct as `size`. */
MYNA_API void myna_model_options_init(myna_model_options* options, size_t size);

/* `name` is a path or any name that the command line takes, such as "base.en" or "Qwen/Qwen3-0.6B-GGUF:Q8_0". NULL
 * selects the command line's default for that kind. A download that is cancelled resumes the next time. */
MYNA_API myna_status myna_model_load(myna_model_kind kind, const char* name, const myna_model_options* options,
                                     const myna_callbacks* callbacks, myna_model** model);

/* The info is valid for as long as the model is. A NULL model gives NULL. */
MYNA_API const myna_model_info* myna_model_get_info(const myna_model* model);

/* The model's jobs go on, and keep its weights in memory until they are freed too. `model` may be NULL. */
MYNA_API void myna_model_free(myna_model* model);

/* ---- Jobs ---- */

typedef struct myna_job myna_job;

/* What is known of a job so far. A string is empty until it is known, and is never NULL. */
typedef struct myna_job_info {
  size_t size;

  /* For a recording, this is the length that its file claims (or 0) until all of it is read, and then its true length.
   * For speech, it is the length that has been made so far. */
  double duration;
  double progress; /* It runs from 0 to 1. If the amount of work is not known, it stays 0 until the end. */

  const char* language;        /* It stays empty if no language was given and there was no speech. */
  double language_probability; /* It is 0 for a job of myna_listen. */
  const char* document;        /* At the end, the transcript in the format that the options named. */

  const char* message;       /* At the end of a chat, the assistant's message as JSON, with any tool calls. */
  const char* finish_reason; /* At the end, "stop", "length" or "tool_calls". */
  int32_t prompt_tokens;
  int32_t cached_tokens; /* How many of the prompt's tokens were found in the KV cache of an earlier job. */
  int32_t generated_tokens;
} myna_job_info;

/* Waits up to `timeout_ms` for the next event, or without limit if that is negative. The event is valid until this
 * function or myna_job_run is next called on the job. Once a job has failed or been cancelled, every call fails in the
 * same way, and the events that were not taken are lost. */
MYNA_API myna_status myna_job_next(myna_job* job, int32_t timeout_ms, const myna_event** event);

/* Passes the job's events to the callbacks until the job ends. */
MYNA_API myna_status myna_job_run(myna_job* job, const myna_callbacks* callbacks);

/* The info is as of the last event, and is valid for as long as that event is. A NULL job gives NULL. */
MYNA_API const myna_job_info* myna_job_get_info(const myna_job* job);

/* Makes the job fail with MYNA_ERROR_CANCELLED, within 50 ms if a thread is waiting for it. It is safe to call in a
 * signal handler. */
MYNA_API void myna_job_cancel(myna_job* job);

/* Cancels the job if it has not ended. `job` may be NULL. No call on the job may begin after this one, but a call on
 * another thread that finished or cancelled the job need not have returned yet. */
MYNA_API void myna_job_free(myna_job* job);

/* ---- Transcription and voice activity detection ---- */

/* A recording. Zero this struct, and then set `size` and exactly one of `path`, `bytes` and `samples`. */
typedef struct myna_audio {
  size_t size;
  const char* path;  /* Any audio or video file. A wait on a pipe cannot be cancelled. */
  const void* bytes; /* The contents of such a file. */
  size_t byte_count;
  const float* samples; /* They run from -1 to 1. NaN and infinity count as silence. */
  size_t sample_count;  /* Of all channels together. */
  int64_t sample_rate;  /* The rate of `samples` in Hz. 0 means 16000. */
  double offset;        /* How much to skip. Times in the results still count from the recording's start. */
  double duration;      /* How much to read. 0 means all of it. */
  int64_t channels;     /* How many channels `samples` interleaves, up to 64. 0 means one. */
} myna_audio;

/* The extensions by which the command line knows the recordings in a folder, such as ".mp3". The list ends with NULL.
 */
MYNA_API const char* const* myna_media_extensions(void);

typedef struct myna_vad_options {
  size_t size;
  double threshold;         /* Speech starts at this probability. The default is 0.5. */
  double silence_threshold; /* Speech ends below this one. The default is negative, which means `threshold` - 0.15. */
  double min_speech;  /* Shorter speech is dropped. The default, NaN, means 0.1 in a transcription and else 0.25. */
  double min_silence; /* Shorter silence is bridged. The default is 0.1. */
  double max_speech;  /* Longer speech is split. The default is infinity. */
  double padding;     /* It is kept at both ends. The default, NaN, means 0.3 in a transcription and else 0.03. */

  const myna_setting* settings;
  size_t setting_count;
} myna_vad_options;

typedef struct myna_transcribe_options {
  size_t size;

  /* A code or an English name, or several with commas between them as a shortlist. By default it is detected. */
  const char* language;

  const char* prompt;          /* Text that is taken to precede the recording, and so sets spelling and style. */
  const char* hotwords;        /* Names and terms to favour throughout. */
  const char* grammar;         /* A GBNF grammar. Each stretch of speech must be one of its sentences. */
  const char* format;          /* That of the info's `document`, such as "srt": any of the command line's but "html". */
  const myna_vad_options* vad; /* NULL selects the defaults. */

  int32_t use_vad;     /* The default is 1. With 0, windows follow each other as in Whisper's own algorithm. */
  int32_t max_context; /* Without the VAD, how many tokens of previous text a window sees. The default is 223. */
  int32_t translate;   /* Whether to translate the speech into English. */
  int32_t word_times;  /* Whether to time each word. Subtitle formats turn this on. */
  int32_t language_per_stretch; /* Whether to detect the language anew for each stretch of speech. */
  int32_t suppress_non_speech;  /* Whether to leave out notes such as "[Music]". The default is 1. */
  int32_t beam_size;            /* The beam width, from 1 to 16. The default is 5. */
  int32_t best_of;              /* How many samples to draw at a temperature above zero. The default is 5. */

  /* A window whose text compresses too well, or whose tokens' mean log probability is too low, is decoded again at a
   * temperature that is one step higher. If its probability of no speech is over the threshold too, it is silence. */
  double temperature;           /* That of the first attempt. The default is 0. */
  double temperature_step;      /* The default is 0.2. With 0, no window is decoded again. */
  double max_compression_ratio; /* The default is 2.4. */
  double min_log_probability;   /* The default is -1. */
  double no_speech_threshold;   /* The default is 0.6. */
  uint64_t seed;                /* The default is 0. It is never random, so a transcript can be repeated. */

  /* Only myna_listen uses these three. */
  double phrase_pause;   /* The silence that ends a phrase. The default is 0.5. */
  double guess_interval; /* How much new speech comes between guesses. The default is 0.7, and 0 turns guesses off. */
  double max_phrase;     /* Speech with no such pause is cut by the time it is this long. The default is 15. */

  /* These include "speakers", and the layout of subtitles, such as "max_line_width". */
  const myna_setting* settings;
  size_t setting_count;
} myna_transcribe_options;

MYNA_API void myna_vad_options_init(myna_vad_options* options, size_t size);
MYNA_API void myna_transcribe_options_init(myna_transcribe_options* options, size_t size);

/* The job gives segments, in order. It reads the recording as you take its events, so a file of any length needs little
 * memory. */
MYNA_API myna_status myna_transcribe(myna_model* model, const myna_audio* audio, const myna_transcribe_options* options,
                                     myna_job** job);

/* A recording's text. Zero this struct, and then set `size` and exactly one of `path` and `bytes`. */
typedef struct myna_script {
  size_t size;
  const char* path;  /* Plain text, Markdown, HTML, EPUB, SRT, WebVTT, or a transcript's JSON. */
  const void* bytes; /* The contents of such a file. Only a path tells Markdown from plain text. */
  size_t byte_count;
} myna_script;

/* Times a script against its recording, with the options of myna_transcribe. The job gives the script's segments, with
 * word times, once it has heard the whole recording. It fails with MYNA_ERROR_ARGUMENT if the two are unrelated. */
MYNA_API myna_status myna_align(myna_model* model, const myna_audio* audio, const myna_script* script,
                                const myna_transcribe_options* options, myna_job** job);

/* The job captions mono samples as they are pushed to it, and gives guesses and segments. */
MYNA_API myna_status myna_listen(myna_model* model, int32_t sample_rate, const myna_transcribe_options* options,
                                 myna_job** job);

/* Gives samples to a job of myna_listen, and returns without waiting for the model. */
MYNA_API myna_status myna_job_push(myna_job* job, const float* samples, size_t count);

/* Tells a job of myna_listen that no more samples will come. */
MYNA_API myna_status myna_job_finish(myna_job* job);

/* The job gives the spans of speech, in order. `model` must be a VAD model. */
MYNA_API myna_status myna_detect_speech(myna_model* model, const myna_audio* audio, const myna_vad_options* options,
                                        myna_job** job);

typedef struct myna_diarize_options {
  size_t size;
  const char* speakers; /* "auto" (the default), their number, or a range such as "2-5". */

  /* These include "speaker", whose value is NAME=FILE: the name for the voice in that recording. */
  const myna_setting* settings;
  size_t setting_count;
} myna_diarize_options;

MYNA_API void myna_diarize_options_init(myna_diarize_options* options, size_t size);

/* Once the job has heard the whole recording, it gives the speakers' turns, in order of their starts. Different
 * speakers' turns may overlap. `model` must be a diarization model. */
MYNA_API myna_status myna_diarize(myna_model* model, const myna_audio* audio, const myna_diarize_options* options,
                                  myna_job** job);

/* ---- Saved transcripts ---- */

typedef struct myna_convert_options {
  size_t size;
  const char* format; /* That of the info's `document`: any of the command line's. A page in "html" has no audio. */

  /* These include "replace", "paragraphs", and the layout of subtitles, such as "max_line_width". */
  const myna_setting* settings;
  size_t setting_count;
} myna_convert_options;

MYNA_API void myna_convert_options_init(myna_convert_options* options, size_t size);

/* `transcript` is the text of a JSON, SRT or WebVTT file, as `myna convert` reads it. The job gives its segments, and
 * the info ends as a transcription's does. It needs no model. */
MYNA_API myna_status myna_convert(const char* transcript, const myna_convert_options* options, myna_job** job);

/* ---- Speech ---- */

typedef struct myna_speech_options {
  size_t size;
  const char* voice;            /* One of the model's presets, a voice saved by `myna voices`, or a .voice file. */
  const myna_audio* clone;      /* A few seconds of a voice to imitate, in place of `voice`. */
  const char* clone_transcript; /* What is said in `clone`. It is optional, but it makes the likeness closer. */
  const char* language;         /* An ISO 639-1 code or an English name. */
  const char* instruction;      /* Describes the voice or the delivery, for a model that follows instructions. */
  double speed;                 /* How many times faster than usual to speak, from 0.25 to 4. The default is 1. */
  uint64_t seed;                /* The default is 0. Another seed gives another reading. */

  const myna_setting* settings;
  size_t setting_count;
} myna_speech_options;

MYNA_API void myna_speech_options_init(myna_speech_options* options, size_t size);

/* The job gives samples. The model pauses while several seconds of them are waiting to be taken. */
MYNA_API myna_status myna_speak(myna_model* model, const char* text, const myna_speech_options* options,
                                myna_job** job);

/* `path` must end in .wav, .mp3, .opus, .aac, .flac or .pcm. If the call fails, the file keeps its old contents. */
MYNA_API myna_status myna_speak_to_file(myna_model* model, const char* text, const myna_speech_options* options,
                                        const char* path, const myna_callbacks* callbacks);

/* ---- Language models ---- */

typedef struct myna_generate_options {
  size_t size;
  const char* schema;      /* A JSON Schema that the answer must match. */
  const char* grammar;     /* A GBNF grammar that it must match, in place of a schema. */
  const char* const* stop; /* Strings that end the text, and are left out of it. */
  size_t stop_count;

  /* Only myna_chat uses these four. */
  const char* tools;        /* A JSON array, as in OpenAI's chat API. */
  const char* tool_choice;  /* "auto" (the default), "none", "required" or a tool's name. */
  int32_t thinking;         /* Whether the model reasons first. The default is negative: its template decides. */
  int32_t reasoning_budget; /* The most tokens of reasoning. The default is negative, which means no limit. */

  int32_t max_tokens; /* The most tokens to generate. The default, 0, means until the context is full. */

  /* By default `top_k` is negative and the others are NaN, which selects the model's own value. */
  int32_t top_k;
  double temperature; /* 0 always takes the likeliest token. */
  double top_p;
  double min_p;
  double repetition_penalty;
  double presence_penalty;
  double frequency_penalty;

  int64_t seed; /* The default is negative, which means a random seed. */

  /* These include the other sampling rules, such as "dry_multiplier" and "logit_bias". */
  const myna_setting* settings;
  size_t setting_count;
} myna_generate_options;

MYNA_API void myna_generate_options_init(myna_generate_options* options, size_t size);

/* The job gives reasoning and text. `messages` is a JSON array, as in OpenAI's chat API. To continue a conversation,
 * append the info's `message` and the next message, and call again. The model keeps the KV cache of the earlier
 * messages, so it reads only the new ones. */
MYNA_API myna_status myna_chat(myna_model* model, const char* messages, const myna_generate_options* options,
                               myna_job** job);

/* The job gives the text that continues `prompt`. No chat template is applied. */
MYNA_API myna_status myna_complete(myna_model* model, const char* prompt, const myna_generate_options* options,
                                   myna_job** job);

/* Saves the KV cache of the text that the model has worked on last, so that another process need not read that text
 * again. The file serves any device. It replaces only another saved state. The callbacks get any warnings. */
MYNA_API myna_status myna_state_save(myna_model* model, const char* path, const myna_callbacks* callbacks);

/* Loads such a file, after which a chat or a prompt that begins like its text skips that part. The caller keeps the
 * messages. A file that is damaged, or is another model's, fails with MYNA_ERROR_ARGUMENT. */
MYNA_API myna_status myna_state_load(myna_model* model, const char* path, const myna_callbacks* callbacks);

/* ---- Embeddings ---- */

/* `vectors` must have room for `count` times the model's dimensions. A text that is too long for the model loses its
 * end, with a warning. */
MYNA_API myna_status myna_embed(myna_model* model, const char* const* texts, size_t count,
                                const myna_callbacks* callbacks, float* vectors);

/* `scores` must have room for `count` logits. A higher one means a more relevant document. `model` must be a reranker.
 */
MYNA_API myna_status myna_rerank(myna_model* model, const char* query, const char* const* documents, size_t count,
                                 const myna_callbacks* callbacks, float* scores);

/* ---- Quantization ---- */

typedef struct myna_quantize_options {
  size_t size;
  const char* type;              /* Any that `myna quantize --type` takes. The default is "Q4_K_M". */
  const char* importance_matrix; /* The path of a file from `myna imatrix` or llama.cpp, by which errors are weighed. */
  int32_t pure;                  /* If it is nonzero, no matrix gets more bits than the rest. */
  int32_t threads;               /* The default, 0, means one for each core. */

  const myna_setting* settings;
  size_t setting_count;
} myna_quantize_options;

MYNA_API void myna_quantize_options_init(myna_quantize_options* options, size_t size);

/* Writes the model `name` as GGUF, or in whisper.cpp's format if `path` ends in .bin. If the call fails, the file keeps
 * its old contents. Qwen3-TTS's codec is written beside it, as qwen3-tts-tokenizer-f16.gguf, unless it is there
 * already. */
MYNA_API myna_status myna_quantize(const char* name, const char* path, const myna_quantize_options* options,
                                   const myna_callbacks* callbacks);

#ifdef __cplusplus
}
#endif

#endif /* MYNA_H */
