#include "llm/models/language_model.h"

#include <list>

#include "core/error.h"
#include "formats/excerpt.h"
#include "llm/models/adapter.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/checkpoint.h"
#include "llm/models/fingerprint.h"
#include "llm/models/heads/heads.h"
#include "llm/models/sampling_defaults.h"
#include "llm/split/later_layers.h"

namespace myna {
namespace {

// Gemma 3's text-only models list an image token past their embedding, so a few control tokens there are let by.
void require_tokens_fit(const Tokenizer& tokenizer, int rows, const std::string& file) {
  constexpr int kMaxSpareTokens = 16;
  for (int id = rows; id < tokenizer.size(); ++id) {
    require(id < rows + kMaxSpareTokens && tokenizer.is_control(id),
            "{}: the tokenizer has {} tokens, but the embedding only {}", file, tokenizer.size(), rows);
  }
}

LanguageNetwork build_network(Ops& ops, const Checkpoint& checkpoint, const Architecture& architecture,
                              const LoadOptions& options, const Tokenizer* tokenizer) {
  NetworkSource source = model_source(ops, checkpoint, architecture, options.precision);
  source.wanted_context = options.context;
  source.part = options.part;
  if (tokenizer) {
    const int rows = source.weights.rows("token_embd.weight", ModelSettings::kMaxCount);
    require_tokens_fit(*tokenizer, rows, checkpoint.file.name);
    source.tokenizer_size = tokenizer->size();
  }

  std::list<LoraAdapter> adapters;
  for (const AdapterFile& file : options.adapters) {
    const LoraAdapter& adapter = adapters.emplace_back(file);
    if (adapter.is_gguf() && checkpoint.is_gguf() && adapter.architecture() != checkpoint.architecture) {
      fail("{} adapts the architecture {}, expected {}", file.path.string(), excerpt(adapter.architecture()),
           checkpoint.architecture);
    }
    adapter.attach(ops, architecture.tensor_names, source.weights);
    source.mixes_formats |= adapter.is_gguf() != checkpoint.is_gguf();
  }

  LanguageNetwork network = architecture.build(source);
  network.file_has_head = has_mtp_head(checkpoint);
  network.fingerprint = fingerprint_of(ops, checkpoint.file, network, options);
  source.weights.require_all_used();
  add_control_vectors(ops, options.control, options.part.first_layer, network);
  for (const AdapterFile& file : options.adapters) network.adapter_scales.push_back(file.scale);
  network.later = options.part.later;
  if (network.later) network.later->add_states_to(network.stack.state);
  return network;
}

}  // namespace

Tensor LanguageNetwork::operator()(Ops& ops, const StackBatch& batch, std::span<const int> tokens,
                                   const StackTaps& taps) const {
  require(std::ssize(tokens) == batch.rows(), "{} tokens were given for a batch of {}", tokens.size(), batch.rows());
  for (const int token : tokens)
    require(token >= 0 && token < embedding->outputs, "token {} is outside 0 to {}", token, embedding->outputs - 1);

  const Table<const int> ids = ops.upload_table(tokens);
  const Tensor hidden = ops.temporary(batch.rows(), row_width());
  const Tensor x = hidden.slice_columns(0, width());
  ops.look_up(embedding, ids, x);
  if (const float factor = embedding_scale / residual_scale; factor != 1) ops.scale(x, factor);
  if (!positions.empty()) {
    for (const int position : batch.tables().positions)
      require(position < positions.rows, "the text is longer than the model's {} positions", positions.rows);
    ops.add(x, ops.gather_rows(positions, ops.upload_table(batch.tables().positions)));
  }
  if (fill_carried) fill_carried(ops, tokens, x, hidden.slice_columns(width(), stack.carried_width));
  stack(ops, batch, hidden, taps);
  if (residual_scale != 1 && !taps.copies.empty()) ops.scale(taps.copies, residual_scale);
  return hidden;
}

Tensor LanguageNetwork::logits(Ops& ops, Tensor hidden) const {
  const Tensor result = ops.project(hidden.slice_columns(0, width()), {final_norm, output});
  if (logit_cap > 0) {
    ops.scale(result, logit_scale / logit_cap);
    ops.activate(result, Activation::tanh);
  }
  if (const float factor = logit_cap > 0 ? logit_cap : logit_scale; factor != 1) ops.scale(result, factor);
  return result;
}

LanguageModel load_language_model(Ops& ops, const std::filesystem::path& path, const LoadOptions& options) {
  Checkpoint checkpoint = Checkpoint::open(path);
  require(!is_draft_head(checkpoint),
          "{} is a draft head, which runs only as the draft model of the model that it is for", checkpoint.file.name);
  const Architecture architecture = find_architecture(checkpoint);
  const Tokenizer tokenizer = checkpoint.read_tokenizer();
  // GGUF's vocabulary would otherwise add to the peak of memory.
  std::erase_if(checkpoint.file.metadata, [](const auto& item) {
    return item.first.starts_with("tokenizer.") && !item.first.ends_with(".suppress_tokens");
  });
  return {.architecture = checkpoint.architecture,
          .tokenizer = tokenizer,
          .sampling = read_sampling_defaults(checkpoint),
          .network = build_network(ops, checkpoint, architecture, options, &tokenizer)};
}

LanguageNetwork load_language_network(Ops& ops, const std::filesystem::path& path, const LoadOptions& options) {
  const Checkpoint checkpoint = Checkpoint::open(path);
  return build_network(ops, checkpoint, find_architecture(checkpoint), options, nullptr);
}

}  // namespace myna
