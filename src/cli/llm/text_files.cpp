#include "cli/llm/text_files.h"

#include <nlohmann/json.hpp>

#include "cli/inputs.h"
#include "core/files.h"
#include "core/platform/descriptors.h"
#include "formats/json_scanner.h"
#include "text/grammar/grammar.h"
#include "text/schema/json_schema.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxBytes = 64 << 20;

}  // namespace

std::string read_bytes(const fs::path& file) { return read_file(path_or_standard_input(file), kMaxBytes); }
std::string read_text(const fs::path& file) { return read_text_file(path_or_standard_input(file), kMaxBytes); }

nlohmann::ordered_json read_json(const fs::path& file) {
  const std::string text = read_text(file);
  JsonVisitor checks_only;
  scan_json(text, display_name(file), checks_only);
  return nlohmann::ordered_json::parse(text);
}

std::string read_answer_grammar(const AnswerSettings& settings) {
  require_usage(settings.schema.empty() || settings.grammar.empty(), "--json-schema and --grammar conflict");
  if (!settings.schema.empty()) {
    const nlohmann::ordered_json schema = read_json(settings.schema);
    return blaming(settings.schema, [&] { return json_schema_to_gbnf(schema); });
  }
  if (settings.grammar.empty()) return {};
  std::string gbnf = read_text(settings.grammar);
  require(!gbnf.empty(), "{}: expected a grammar, found nothing", settings.grammar.string());
  return gbnf;
}

void check_answer_grammar(const AnswerSettings& settings, std::string_view gbnf, const Tokenizer& tokenizer) {
  if (!settings.grammar.empty()) blaming(settings.grammar, [&] { return Grammar(gbnf, "root", tokenizer.pieces()); });
}

}  // namespace myna::cli
