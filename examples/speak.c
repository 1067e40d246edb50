/* Speaks a text into a file, with the default voice: speak "Good morning." greeting.mp3 */

#include <myna.h>
#include <stdio.h>

static int print_progress(void* user_data, const char* stage, double fraction) {
  (void)user_data;
  fprintf(stderr, "%-8s %3.0f%%%c", stage, 100 * fraction, fraction < 1 ? '\r' : '\n');
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: speak TEXT FILE\n", stderr);
    return 2;
  }
  const myna_callbacks callbacks = {.size = sizeof callbacks, .on_progress = print_progress};

  myna_model* model = NULL;
  myna_status status = myna_model_load(MYNA_MODEL_SPEECH, NULL, NULL, &callbacks, &model);
  if (status == MYNA_OK) status = myna_speak_to_file(model, argv[1], NULL, argv[2], &callbacks);
  if (status != MYNA_OK) fprintf(stderr, "%s\n", myna_last_error());

  myna_model_free(model);
  return status != MYNA_OK;
}
