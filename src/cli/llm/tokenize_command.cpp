#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "formats/config_folder.h"
#include "formats/folder_weights.h"
#include "formats/model_file.h"
#include "hub/model_names.h"

namespace myna::cli {
namespace {

struct Arguments {
  ModelSpec model;
  TextSource input;
  EncodeOptions options;
};

Tokenizer load_tokenizer(const std::filesystem::path& model) {
  const bool in_folder = is_directory(model) || is_folder_weights(model) || model.extension() == ".json";
  return in_folder ? Tokenizer::from_folder(config_folder(model)) : Tokenizer::from_gguf(open_model_file(model));
}

int tokenize(const Arguments& arguments) {
  const std::string text = arguments.input.read(read_bytes);
  const Tokenizer tokenizer = load_tokenizer(resolve_any_model(name_or_default(arguments.model), hub_settings()));
  print_result(fmt::format("[{}]\n", fmt::join(tokenizer.encode(text, arguments.options), ", ")));
  return kSuccess;
}

}  // namespace

Command tokenize_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "tokenize",
          .summary = "Print the token ids of a text's exact bytes, as a JSON array",
          .examples = "Example:\n  myna tokenize -m model.gguf -f prompt.txt --parse-special",
          .groups = {arguments->input.flags(),
                     {"Options",
                      {model_flag(arguments->model, "A GGUF file, folder or Hugging Face name"),
                       {"--add-special", "", "Add the model's own markers, such as BOS, or [CLS] and [SEP]",
                        turn_on(arguments->options.add_special)},
                       {"--parse-special", "", "Read spellings such as <|im_end|> as those tokens",
                        turn_on(arguments->options.parse_special)}}}},
          .run = [arguments] { return tokenize(*arguments); }};
}

}  // namespace myna::cli
