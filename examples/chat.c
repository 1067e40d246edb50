/* Streams a reply, which Ctrl-C cancels: chat Qwen/Qwen3-0.6B-GGUF '[{"role": "user", "content": "Hello"}]' */

#include <myna.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted;

static void interrupt(int number) { interrupted = number; }

static int should_cancel(void* user_data) {
  (void)user_data;
  return interrupted;
}

static int print_event(void* user_data, const myna_event* event) {
  (void)user_data;
  if (event->type == MYNA_EVENT_TEXT) fwrite(event->text, 1, event->text_size, stdout);
  if (event->type == MYNA_EVENT_END) putchar('\n');
  return fflush(stdout);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: chat MODEL MESSAGES\n", stderr);
    return 2;
  }
  signal(SIGINT, interrupt);
  const myna_callbacks callbacks = {.size = sizeof callbacks, .should_cancel = should_cancel, .on_event = print_event};
  myna_generate_options options;
  myna_generate_options_init(&options, sizeof options);
  options.temperature = 0;
  options.max_tokens = 500;

  myna_model* model = NULL;
  myna_job* job = NULL;
  myna_status status = myna_model_load(MYNA_MODEL_LANGUAGE, argv[1], NULL, &callbacks, &model);
  if (status == MYNA_OK) status = myna_chat(model, argv[2], &options, &job);
  if (status == MYNA_OK) status = myna_job_run(job, &callbacks);
  if (status != MYNA_OK) fprintf(stderr, "%s\n", myna_last_error());

  myna_job_free(job);
  myna_model_free(model);
  return status != MYNA_OK;
}
