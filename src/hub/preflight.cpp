#include "hub/preflight.h"

#include <algorithm>
#include <functional>

#include "formats/architecture_role.h"
#include "formats/excerpt.h"
#include "formats/folder_weights.h"
#include "formats/model_header.h"
#include "hub/needed_files.h"
#include "hub/speech_names.h"
#include "llm/embedding/text_encoder.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/heads/heads.h"
#include "tts/piper/voice_config.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// Gives the engine's name for a tensor of a text model. It throws if Myna lacks the architecture.
Weights::Rename tensor_names_of(const Checkpoint& checkpoint, std::optional<ModelRole> role) {
  if (role ? role != ModelRole::language : is_bidirectional(checkpoint))
    return encoder_tensor_names(checkpoint, role.value_or(ModelRole::embedding));
  return [&checkpoint, architecture = find_architecture(checkpoint)](const std::string& stored) {
    return tensor_name(checkpoint, architecture, stored);
  };
}

// A multimodal model may have a text part of a known architecture, and yet keep its tensors under unknown names.
void require_token_embedding(const Checkpoint& checkpoint, const Weights::Rename& rename) {
  const auto is_embedding = [&](const auto& tensor) { return rename(tensor.first) == "token_embd.weight"; };
  require(std::ranges::any_of(checkpoint.file.tensors, is_embedding),
          "its tensors are not laid out as those of a {} model that Myna runs: it has no token embedding",
          excerpt(checkpoint.architecture));
}

void require_audio_role(const ModelFile& header, ModelRole role) {
  if (header.string("format") != "gguf") return;
  const std::string& architecture = header.string("general.architecture");
  const std::optional<ModelRole> found = audio_role_of(architecture);
  require(found == role || (found == ModelRole::speech && role == ModelRole::codec),
          "{} has the architecture {}, expected {}", header.name, excerpt(architecture), describe(role));
}

class Preflight {
 public:
  Preflight(Downloader& downloader, std::optional<ModelRole> role) : downloader_(downloader), role_(role) {}

  void check_text_model(std::span<const std::string> parts) {
    if (fs::path(parts.front()).filename() == "adapter_model.safetensors") return;
    std::optional<ModelFile> header = header_of(parts.front());
    if (!header || header->has("adapter.type") || header->has("controlvector.model_hint"))
      return;  // Only its base model tells whether an adapter fits.
    if (!role_ && header->has("general.architecture") && audio_role_of(header->string("general.architecture"))) return;

    std::optional<Checkpoint> checkpoint;
    Weights::Rename rename;
    const bool is_known = passes([&] {
      checkpoint = Checkpoint::of(std::move(*header), downloader_.path_of(parts.front()));
      if (is_draft_head(*checkpoint)) return;  // Only the model for which it drafts tells whether it fits.
      rename = tensor_names_of(*checkpoint, role_);
      checkpoint->read_tokenizer();
    });
    if (!is_known || !rename || checkpoint->file.string("format") == "pytorch") return;  // Its header lists no tensors.
    for (const std::string& part : parts.subspan(1)) {
      header = header_of(part);
      if (!header) return;
      checkpoint->file.tensors.merge(header->tensors);
    }
    passes([&] { require_token_embedding(*checkpoint, rename); });
  }

  // A folder's config.json has told its role already. A speech model's codec follows its talker in `files`.
  void check_audio_model(std::span<const std::string> files, ModelRole role) {
    for (const std::string& file : files) {
      if (file.ends_with(".onnx") && role == ModelRole::speech) {
        const fs::path piper_config = downloader_.path_of(file) += ".json";
        if (fs::exists(piper_config)) passes([&] { piper::read_voice_config(piper_config); });
      } else if (!file.ends_with(".safetensors") && !is_kokoro_voice(file)) {
        const std::optional<ModelFile> header = header_of(file);
        if (header && file == files.front()) passes([&] { require_audio_role(*header, role); });
      }
    }
  }

 private:
  // Without a role, a file of another kind may be wanted, such as an importance matrix. It is left unread.
  std::optional<ModelFile> header_of(const std::string& file) {
    if (!role_ && !file.ends_with(".gguf") && !is_folder_weights(file)) return std::nullopt;
    const auto read = [&](std::int64_t first, std::int64_t count) { return downloader_.peek(file, first, count); };
    return read_model_header(read, downloader_.size_of(file), downloader_.address().repository + ':' + file);
  }

  bool passes(const std::function<void()>& check) const {
    try {
      check();
      return true;
    } catch (const Error& error) {
      const std::string line = fmt::format("cannot run {}: {}", downloader_.address().text(), error.what());
      if (role_) throw Error(line);
      downloader_.notify(line + "; downloading it all the same");
      return false;
    }
  }

  Downloader& downloader_;
  std::optional<ModelRole> role_;
};

}  // namespace

void check_before_download(Downloader& downloader, std::span<const std::string> weights, std::optional<ModelRole> role,
                           ModelRole found_role) {
  if (std::ranges::all_of(weights, [&](const std::string& file) { return downloader.is_cached(file); })) return;
  Preflight preflight(downloader, role);
  if (is_text_role(found_role)) return preflight.check_text_model(weights);
  preflight.check_audio_model(weights, found_role);
}

}  // namespace myna
