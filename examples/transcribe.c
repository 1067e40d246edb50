/* Prints a recording's segments as they become final: transcribe base.en talk.mp3 */

#include <myna.h>
#include <stdio.h>

static int print_event(void* user_data, const myna_event* event) {
  (void)user_data;
  if (event->type == MYNA_EVENT_SEGMENT) printf("%7.2f %7.2f %s\n", event->start, event->end, event->text);
  if (event->type == MYNA_EVENT_WARNING) fprintf(stderr, "%s\n", event->text);
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: transcribe MODEL FILE\n", stderr);
    return 2;
  }
  const myna_audio audio = {.size = sizeof audio, .path = argv[2]};
  const myna_callbacks callbacks = {.size = sizeof callbacks, .on_event = print_event};

  myna_model* model = NULL;
  myna_job* job = NULL;
  myna_status status = myna_model_load(MYNA_MODEL_TRANSCRIPTION, argv[1], NULL, NULL, &model);
  if (status == MYNA_OK) status = myna_transcribe(model, &audio, NULL, &job);
  if (status == MYNA_OK) status = myna_job_run(job, &callbacks);
  if (status != MYNA_OK) fprintf(stderr, "%s\n", myna_last_error());

  myna_job_free(job);
  myna_model_free(model);
  return status != MYNA_OK;
}
