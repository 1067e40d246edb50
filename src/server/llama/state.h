#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "server/json.h"
#include "server/llama/options.h"
#include "server/routes/api.h"

namespace myna::server::llama {

// What clients learn of a model from /props and /models.
struct ModelFacts {
  int context = 0;
  Json props, meta;
};

// Tokens, and the seconds that they took.
struct Work {
  double tokens = 0, seconds = 0;
};

// What llama-server's routes remember between requests. Any thread may use it.
class State {
 public:
  // An owner's scales for a model's adapters. One key's choice never changes another's answers.
  std::vector<float> adapter_scales(const Api& api, int owner, const ModelSpec& model) const;
  void set_adapter_scales(int owner, const ModelSpec& model, std::vector<float> scales);

  // It loads the model only if it has never seen it loaded, so that watching a server does not wake it.
  ModelFacts facts(const Api& api, const ModelSpec& model);

  // Tokens a second of the work called `name`, since the last call.
  double recent_rate(const std::string& name, Work total);

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<int, std::string>, std::vector<float>> adapter_scales_;
  std::map<const ModelSpec*, ModelFacts> facts_;  // By the catalog's own spec.
  std::map<std::string, Work> reported_;
};

// Empty ones, unless the server stands in for llama-server.
const ModelExtras& extras_of(const Api& api, const ModelSpec& model);

// The model that a route without a role of its own is about: a language model, or else an embedder or a reranker.
const ModelSpec& choose_text_model(const Api& api, const std::string& name);

}  // namespace myna::server::llama
