#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "formats/json_scanner.h"
#include "text/jinja/template.h"

namespace myna::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Arguments {
  std::filesystem::path source, input;
};

// Keys keep their order.
Json read_json(const std::filesystem::path& file) {
  const std::string text = read_text(file);
  JsonVisitor checks_only;
  scan_json(text, display_name(file), checks_only);
  return Json::parse(text);
}

int render(const Arguments& arguments) {
  const std::string source = read_text(arguments.source);
  const Json context = arguments.input.empty() ? Json::object() : read_json(arguments.input);
  require(context.is_object(), "{}: expected an object of variables, found {}", arguments.input.string(),
          context.type_name());
  ModelText prompt;
  prompt.print(blaming(arguments.source, [&] { return jinja::Template(source).render(context).text; }));
  if (output_is_terminal()) prompt.end_line();
  return kSuccess;
}

}  // namespace

Command template_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "template",
      .summary = "Print exactly what a Jinja chat template renders",
      .examples = "Example:\n  myna template chat_template.jinja --input context.json",
      .operands =
          Operands{.name = "FILE", .help = "The template", .required = true, .set = text_into(arguments->source)},
      .groups = {{"Options",
                  {{"-i,--input", "FILE", "A JSON object of its variables, such as messages, or - for standard input",
                    name_into(arguments->input)}}}},
      .run = [arguments] { return render(*arguments); }};
}

}  // namespace myna::cli
