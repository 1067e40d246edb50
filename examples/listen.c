/* Captions 16-bit mono samples at 16 kHz as they arrive: arecord -f S16_LE -r 16000 -t raw | listen base.en */

#include <myna.h>
#include <stdio.h>

enum { RATE = 16000, CHUNK = RATE / 10 };

/* Until the job ends, or no event comes within the timeout. */
static myna_status print_captions(myna_job* job, int timeout_ms) {
  for (;;) {
    const myna_event* event = NULL;
    const myna_status status = myna_job_next(job, timeout_ms, &event);
    if (status != MYNA_OK || event->type == MYNA_EVENT_NONE || event->type == MYNA_EVENT_END) return status;
    if (event->type == MYNA_EVENT_SEGMENT) puts(event->text);
    fflush(stdout);
  }
}

static myna_status caption(myna_job* job) {
  int16_t pcm[CHUNK];
  float samples[CHUNK];
  for (size_t count; (count = fread(pcm, sizeof *pcm, CHUNK, stdin)) > 0;) {
    for (size_t i = 0; i < count; ++i) samples[i] = pcm[i] / 32768.0F;
    myna_status status = myna_job_push(job, samples, count);
    if (status == MYNA_OK) status = print_captions(job, 0);
    if (status != MYNA_OK) return status;
  }
  const myna_status status = myna_job_finish(job);
  return status == MYNA_OK ? print_captions(job, -1) : status;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: listen MODEL\n", stderr);
    return 2;
  }
  myna_transcribe_options options;
  myna_transcribe_options_init(&options, sizeof options);
  options.guess_interval = 0; /* Only final text is printed. */

  myna_model* model = NULL;
  myna_job* job = NULL;
  myna_status status = myna_model_load(MYNA_MODEL_TRANSCRIPTION, argv[1], NULL, NULL, &model);
  if (status == MYNA_OK) status = myna_listen(model, RATE, &options, &job);
  if (status == MYNA_OK) status = caption(job);
  if (status != MYNA_OK) fprintf(stderr, "%s\n", myna_last_error());

  myna_job_free(job);
  myna_model_free(model);
  return status != MYNA_OK;
}
