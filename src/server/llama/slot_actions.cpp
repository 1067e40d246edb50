// Myna has no slots, so whichever one a request names, it acts on the text that its API key has used last.
#include <algorithm>
#include <chrono>

#include "formats/excerpt.h"
#include "nn/weights.h"
#include "runtime/jobs/refusal.h"
#include "runtime/jobs/saved_state.h"
#include "runtime/loaded_models.h"
#include "server/api_error.h"
#include "server/field.h"
#include "server/llama/options.h"
#include "server/llama/routes.h"
#include "server/responses.h"

namespace myna::server::llama {
namespace {

namespace fs = std::filesystem;

std::string query_value(const Request& request, std::string_view name, const std::string& fallback) {
  const auto found = request.query.find(name);
  return found != request.query.end() ? found->second : fallback;
}

void require_plain_name(const std::string& name) {
  constexpr std::size_t kMostBytes = 200;
  const auto is_unsafe = [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == '\\'; };
  require(!name.empty() && name.size() <= kMostBytes && name.front() != '.' && std::ranges::none_of(name, is_unsafe),
          "Invalid filename: expected a name of up to {} bytes, with no folder and no leading dot", kMostBytes);
}

StateReport save_or_restore(const Api& api, const Request& request, const std::shared_ptr<LoadedLanguageModel>& model,
                            const fs::path& path, bool saves) {
  Scheduler& scheduler = api.runtime.scheduler();
  try {
    if (!saves) return load_state(scheduler, model, {path, request.owner}, request.warning_sink());
    std::error_code shows_when_saving;
    fs::create_directory(path.parent_path(), shows_when_saving);
    return save_state(scheduler, model, {path, request.owner}, "", request.warning_sink());
  } catch (const Refusal& refusal) {  // The client need not know where the folder is.
    const std::string folder = (path.parent_path() / "").string();
    throw Refusal(replace_parts(refusal.what(), std::array{Replacement(folder, "")}));
  }
}

}  // namespace

Response act_on_slot(const Api& api, const Request& request) {
  const auto& options = api.options.llama_server;
  if (!options || options->state_folders.empty())
    throw ApiError(501, "This server does not support slots action. Start it with `--slot-save-path`");
  const std::string action = query_value(request, "action", "");
  require(action == "save" || action == "restore" || action == "erase",
          "Invalid action: expected save, restore or erase, found {}", excerpt(action));
  const Json body = request.body.empty() ? Json::object() : parse_object(request.body);
  const auto model = api.runtime.language_model(query_value(request, "model", Field(body)["model"].text_or("")));
  const std::optional<int> slot = rule::Range{0, model->spec.parallel - 1}.parse(request.rest);
  require(slot.has_value(), "Invalid slot ID: expected 0 to {}, found {}", model->spec.parallel - 1,
          excerpt(request.rest));
  if (action == "erase")
    return json_response(
        {{"id_slot", *slot}, {"n_erased", forget_states(api.runtime.scheduler(), model, request.owner).tokens}});

  const std::string name = Field(body)["filename"].text_or("");
  require_plain_name(name);
  const fs::path path = options->state_folders.at(request.owner) / name;
  const bool saves = action == "save";
  const auto start = std::chrono::steady_clock::now();
  const StateReport report = save_or_restore(api, request, model, path, saves);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  return json_response(with_warnings({{"id_slot", *slot},
                                      {"filename", name},
                                      {saves ? "n_saved" : "n_restored", report.tokens},
                                      {saves ? "n_written" : "n_read", fs::file_size(path)},
                                      {"timings", {{saves ? "save_ms" : "restore_ms", time.count()}}}},
                                     request));
}

}  // namespace myna::server::llama
