#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "llm/models/architectures/architectures.h"
#include "llm/models/heads/draft_head.h"

// The kinds of draft head, and how one joins a model.
namespace myna {

// Whether these files are only a head, as opposed to a model that runs by itself. They may be only a header.
bool is_draft_head(const Checkpoint& checkpoint);

// Whether the makers of this architecture publish heads with their models.
bool comes_with_head(std::string_view architecture);

// Gives `model`, which is not split, the head that the files at `path` hold. Those may be the model's own. If the head
// does not suit the model, this throws and changes nothing.
void add_draft_head(Ops& ops, const std::filesystem::path& path, const LoadOptions& options, LanguageNetwork& model);

// ---- Each kind has a file in this folder ----

bool may_have_mtp_head(std::string_view architecture);
bool has_mtp_head(const Checkpoint& checkpoint);
DraftHead read_mtp_head(Ops& ops, const Checkpoint& checkpoint, const LoadOptions& options,
                        const LanguageNetwork& model);

// As `tensor_name`, but it keeps the head's tensors too, in the block after the model's last.
std::string tensor_name_with_mtp(const Checkpoint& checkpoint, const Architecture& architecture,
                                 const std::string& stored);

bool is_eagle3(const Checkpoint& checkpoint);
DraftHead read_eagle3(Ops& ops, const Checkpoint& checkpoint, const LoadOptions& options, const LanguageNetwork& model);

bool is_gemma4_assistant(const Checkpoint& checkpoint);
DraftHead read_gemma4_assistant(Ops& ops, const Checkpoint& checkpoint, const LoadOptions& options,
                                const LanguageNetwork& model);

// ---- What they share ----

// The slots of the cache that `head` reserves from now on come after the model's.
void continue_cache(const LanguageNetwork& model, NetworkBuilder& head);

// Takes over the layers and the final norm that a NetworkBuilder has made. They end with an MLP or experts.
void adopt_layers(LanguageNetwork layers, int carried_width, DraftHead& head);

Sublayer projection_of_carried(Linear projection);  // It starts the residual stream.

void require_suits(const Checkpoint& head, std::string_view what, int found, int of_model);

}  // namespace myna
