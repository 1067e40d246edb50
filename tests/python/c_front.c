/* The C API as a command, for test_every_front.py to compare with the other fronts.
 * Usage: c_front transcribe|chat|speak|embed MODEL INPUT [NAME VALUE]... -- [NAME VALUE]...
 * The settings before the dashes are the model's, and those after them the job's. Warnings go to standard error. */
#include <myna.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMostSettings = 32, kMostDimensions = 1024 };

static void check(myna_status status) {
  if (status == MYNA_OK) return;
  fprintf(stderr, "%s\n", myna_last_error());
  exit(1);
}

static int show(void* user_data, const myna_event* event) {
  (void)user_data;
  if (event->type == MYNA_EVENT_WARNING) fprintf(stderr, "%s\n", event->text);
  if (event->type == MYNA_EVENT_TEXT) fwrite(event->text, 1, event->text_size, stdout);
  return 0;
}

/* Returns how many there were, and leaves `*words` after the dashes or at the end. */
static size_t read_settings(char*** words, myna_setting* settings) {
  size_t count = 0;
  for (; **words != NULL && strcmp(**words, "--") != 0; *words += 2) {
    settings[count++] = (myna_setting){(*words)[0], (*words)[1]};
  }
  if (**words != NULL) ++*words;
  return count;
}

#define DECLARE_OPTIONS(type, name)            \
  myna_setting name##_settings[kMostSettings]; \
  type name;                                   \
  type##_init(&(name), sizeof(name));          \
  (name).settings = name##_settings;           \
  (name).setting_count = read_settings(&words, name##_settings)

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  const char* work = argv[1];
  const char* input = argv[3];
  char** words = argv + 4;
  const myna_callbacks callbacks = {.size = sizeof callbacks, .on_event = show};
  DECLARE_OPTIONS(myna_model_options, loading);
  myna_model* model = NULL;
  myna_job* job = NULL;

  if (strcmp(work, "transcribe") == 0) {
    DECLARE_OPTIONS(myna_transcribe_options, options);
    const myna_audio audio = {.size = sizeof audio, .path = input};
    check(myna_model_load(MYNA_MODEL_TRANSCRIPTION, argv[2], &loading, &callbacks, &model));
    check(myna_transcribe(model, &audio, &options, &job));
    check(myna_job_run(job, &callbacks));
    fputs(myna_job_get_info(job)->document, stdout);
  } else if (strcmp(work, "chat") == 0) {
    DECLARE_OPTIONS(myna_generate_options, options);
    check(myna_model_load(MYNA_MODEL_LANGUAGE, argv[2], &loading, &callbacks, &model));
    check(myna_chat(model, input, &options, &job));
    check(myna_job_run(job, &callbacks));
  } else if (strcmp(work, "speak") == 0) {
    DECLARE_OPTIONS(myna_speech_options, options);
    check(myna_model_load(MYNA_MODEL_SPEECH, argv[2], &loading, &callbacks, &model));
    check(myna_speak_to_file(model, input, &options, "speech.pcm", &callbacks));
  } else {
    float vector[kMostDimensions];
    check(myna_model_load(MYNA_MODEL_EMBEDDING, argv[2], &loading, &callbacks, &model));
    check(myna_embed(model, &input, 1, &callbacks, vector));
    for (int i = 0; i < myna_model_get_info(model)->dimensions; ++i) printf("%.9g\n", vector[i]);
  }
  myna_job_free(job);
  myna_model_free(model);
  return 0;
}
