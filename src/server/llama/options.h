#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "llm/chat/chat.h"

namespace myna::server::llama {

// What llama-server's command line says of one model, beyond its ModelSpec.
struct ModelExtras {
  ChatRequest defaults;  // What a request starts from. Its sampling is not used, since that is the spec's.
  std::set<std::string> aliases, tags;
  bool infills_suffix_first = false;
  int embedding_norm = 2;  // As a request's `embd_normalize`.
};

// With these the server stands in for llama-server, even on the routes that the two word differently.
struct Options {
  std::map<std::string, ModelExtras> models;  // By alias.
  bool is_router = false;                     // It has a list of models, and not just one.
  bool has_slots = true, has_metrics = false, has_page = true;
  std::vector<std::filesystem::path> state_folders;  // By owner. With none, no state is saved or restored.
  bool is_verbose = false;                           // Every answer has `__verbose`.
};

}  // namespace myna::server::llama
