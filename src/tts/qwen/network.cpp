#include "tts/qwen/network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "blocks/block.h"
#include "core/error.h"
#include "nn/gated_mlp.h"
#include "nn/rope.h"
#include "nn/self_attention.h"
#include "tts/qwen/summing_filter.h"

namespace myna {
namespace {

SelfAttention attention(const Weights& block, const QwenStackConfig& config, StateLayout& state) {
  const PagedForm form{config.key_heads, config.head_size};
  const Weights weights = block["self_attn"];
  const int queries = config.heads * config.head_size;
  const int keys = config.key_heads * config.head_size;
  return {
      .norm = block.rms_norm("input_layernorm", config.width, config.norm_epsilon),
      .qkv = weights.joined_linear(
          config.width, {{"q_proj", queries, Bias::none}, {"k_proj", keys, Bias::none}, {"v_proj", keys, Bias::none}}),
      .query_norm = weights.rms_norm("q_norm", config.head_size, config.norm_epsilon),
      .key_norm = weights.rms_norm("k_norm", config.head_size, config.norm_epsilon),
      .out = weights.linear("o_proj", {queries, config.width, Bias::none}),
      .rotary = 0,
      .form = form,
      .slot = state.add_layer(form)};
}

GatedMlp mlp(const Weights& block, const QwenStackConfig& config) {
  const LinearShape up{config.width, config.mlp_width, Bias::none};
  return {.norm = block.rms_norm("post_attention_layernorm", config.width, config.norm_epsilon),
          .layers = {block.linear("mlp.gate_proj", up), block.linear("mlp.up_proj", up),
                     block.linear("mlp.down_proj", {up.out, up.in, Bias::none})}};
}

Tensor embed_texts(Ops& ops, const TalkerNetwork& network, std::span<const TalkerRow> rows) {
  std::vector<int> tokens;
  std::vector<int> places;  // Among the pad and then those tokens.
  for (const TalkerRow& row : rows) {
    const bool is_pad = row.token == network.config.text.pad;
    if (!is_pad) tokens.push_back(row.token);
    places.push_back(is_pad ? 0 : static_cast<int>(tokens.size()));
  }
  const Tensor texts = ops.temporary(1 + static_cast<int>(tokens.size()), network.text_pad.columns);
  ops.copy(network.text_pad, texts.slice_rows(0, 1));
  if (!tokens.empty()) ops.copy(network.text_embedding(ops, tokens), texts.slice_rows(1, texts.rows - 1));
  return ops.gather_rows(texts, ops.upload_table(places));
}

// The rows have equally many codes.
void add_codes(Ops& ops, const TalkerNetwork& network, std::span<const TalkerRow> rows, Tensor sums) {
  const ScratchScope scratch(ops);
  const auto books = static_cast<int>(rows.front().codes.size());
  if (books == 0) return;
  std::vector<int> by_book;
  for (int book = 0; book < books; ++book) {
    for (const TalkerRow& row : rows) by_book.push_back(row.codes[book]);
  }
  const Table<const int> ids = ops.upload_table(by_book);
  const Tensor embeddings = ops.temporary(ids.size, sums.columns);
  for (int book = 0; book < books; ++book) {
    ops.look_up(network.code_embeddings[book], {ids.data + book * sums.rows, sums.rows},
                embeddings.slice_rows(book * sums.rows, sums.rows));
  }
  const DepthwiseFilter filter{{network.code_sum.taps.slice_rows(0, books)}, network.code_sum.bias};
  ops.add(sums, ops.depthwise_conv(embeddings, filter, {.taps = books, .dilation = sums.rows}));
}

// The predictor's passes over one frame. The first reads two rows, and each later pass one more. They are all known in
// advance, so their tables are uploaded and their angles computed once.
class PredictorPasses {
 public:
  PredictorPasses(Ops& ops, const DecoderStack& stack, const std::shared_ptr<KvCache>& cache, int count)
      : ops_(ops), stack_(stack), sequence_(cache) {
    std::vector<PagedSequence> passes(count);
    for (int i = 0; i < count; ++i) passes[i] = {.rows = i == 0 ? 2 : 1, .length = i + 2};
    std::vector<int> positions(count + 1);
    std::iota(positions.begin(), positions.end(), 0);
    sequence_.extend(ops, count + 1);
    all_ = {ops.upload_table(passes), ops.upload_table(sequence_.pages())};
    angles_ = ops.rotary_angles(stack.rotaries.front(), ops.upload_table(positions));
  }

  void run(int pass, Tensor x) const {  // It updates x in place.
    const Tensor angles = angles_.slice_rows(pass + 2 - x.rows, x.rows);
    const StackContext::Group group{&sequence_.cache(), {{all_.sequences.data + pass, 1}, all_.pages}};
    const StackContext context{.groups = {&group, 1}, .angles = {&angles, 1}};
    for (const Sublayer& sublayer : stack_.sublayers) {
      const ScratchScope scratch(ops_);
      sublayer(ops_, context, x);
    }
  }

 private:
  Ops& ops_;
  const DecoderStack& stack_;
  KvSequence sequence_;
  PagedBatch all_;
  Tensor angles_;
};

}  // namespace

// The talker declares multimodal RoPE, but all its axes have the same position, which makes it the plain kind.
QwenStack::QwenStack(Ops& ops, const Weights& weights, const QwenStackConfig& config)
    : layers{.rotaries = {Rope(config.rope_base, config.head_size).upload(ops)}},
      norm(weights.rms_norm("norm", config.width, config.norm_epsilon)) {
  for (int i = 0; i < config.layers; ++i) {
    layers.sublayers.emplace_back(attention(weights["layers"][i], config, layers.state));
    layers.sublayers.emplace_back(mlp(weights["layers"][i], config));
  }
}

Tensor QwenStack::operator()(Ops& ops, SequenceState& sequence, Tensor x) const {
  StackBatch batch;
  batch.add(ops, sequence, x.rows);
  layers(ops, batch, x);
  return ops.normalize(x.slice_rows(x.rows - 1, 1), norm);
}

TextEmbedding::TextEmbedding(const QwenCheckpoint& model, const Weights& talker, const QwenTtsConfig& config)
    : table_(model.tensor("talker.model.text_embedding.weight")),
      storage_(model.file.storage),
      up_(talker.linear("text_projection.linear_fc1", {config.text_width, config.text_width})),
      down_(talker.linear("text_projection.linear_fc2", {config.text_width, config.talker.width})) {
  require(table_.shape == Weights::Shape{config.text_vocabulary, config.text_width},
          "{}: the text embedding is [{}], expected [{}, {}]", model.file.name, fmt::join(table_.shape, ", "),
          config.text_vocabulary, config.text_width);
  talker.ignore("model.text_embedding.weight");
}

Tensor TextEmbedding::operator()(Ops& ops, std::span<const int> tokens) const {
  const auto width = static_cast<int>(table_.columns());
  std::vector<float> rows(tokens.size() * width);
  read_unchanged(storage_, [&] {
    for (std::size_t i = 0; i < tokens.size(); ++i)
      decode_values(table_.type, table_.row(tokens[i]), std::span(rows).subspan(i * width, width));
  });
  for (const auto& file : storage_) file->release(table_.bytes);
  return ops.linear(ops.linear(ops.upload(rows, width), up_, {.activation = Activation::silu}), down_);
}

TalkerNetwork::TalkerNetwork(Ops& ops, const QwenCheckpoint& model, const Weights& weights, const QwenTtsConfig& config,
                             Precision precision)
    : config(config),
      cache_type(precision == Precision::f32 ? CacheType::f32 : CacheType::f16),
      text_embedding(model, weights.unrounded(), config),
      text_pad(ops.zeros(1, config.talker.width)),
      talker(ops, weights["model"], config.talker),
      predictor(ops, weights["code_predictor.model"], config.predictor) {
  // What is outside the stacks is a small part of the work, so it keeps at least 8 bits.
  const Weights heads = weights.in(precision == Precision::int4 ? Precision::int8 : precision);
  const Weights tables = heads.unrounded();
  const int width = config.talker.width;
  first_head = heads.linear("codec_head", {width, config.talker_vocabulary, Bias::none});
  code_embeddings.push_back(tables.matrix("model.codec_embedding.weight", config.talker_vocabulary, width));
  for (int i = 0; i < config.codebooks - 1; ++i) {
    code_embeddings.push_back(
        tables["code_predictor.model.codec_embedding"][i].matrix("weight", config.codebook_size, width));
    other_heads.push_back(heads["code_predictor.lm_head"].linear(
        std::to_string(i), {config.predictor.width, config.codebook_size, Bias::none}));
  }
  code_sum = summing_filter(ops, config.codebooks, width);
  if (width != config.predictor.width)
    to_predictor = heads.linear("code_predictor.small_to_mtp_projection", {width, config.predictor.width});

  const ScratchScope scratch(ops);
  ops.copy(text_embedding(ops, {&config.text.pad, 1}), text_pad);
}

Tensor TalkerNetwork::embed(Ops& ops, std::span<const TalkerRow> rows) const {
  const Tensor x = embed_texts(ops, *this, rows);
  for (int first = 0, end = 0; first < x.rows; first = end) {
    while (end < x.rows && rows[end].codes.size() == rows[first].codes.size()) ++end;
    add_codes(ops, *this, rows.subspan(first, end - first), x.slice_rows(first, end - first));
  }
  for (int i = 0; i < x.rows; ++i) {
    if (!rows[i].speaker_vector.empty()) ops.add(x.slice_rows(i, 1), ops.upload(rows[i].speaker_vector, x.columns));
  }
  return x;
}

void TalkerNetwork::predict(Ops& ops, const std::shared_ptr<KvCache>& cache, Tensor state, Table<const Draw> draws,
                            Table<int> frame) const {
  const ScratchScope scratch(ops);
  const PredictorPasses passes(ops, predictor.layers, cache, draws.size);
  const Tensor inputs = ops.temporary(2, state.columns);
  const Tensor embedding = inputs.slice_rows(1, 1);
  ops.copy(state, inputs.slice_rows(0, 1));
  for (int i = 0; i < draws.size; ++i) {
    ops.look_up(code_embeddings[i], {frame.data + i, 1}, embedding);
    Tensor x = i == 0 ? inputs : embedding;
    if (to_predictor.weights) x = ops.linear(x, to_predictor);
    passes.run(i, x);
    const Tensor logits = ops.project(x.slice_rows(x.rows - 1, 1), {predictor.norm, other_heads[i]});
    ops.draw(logits, {draws.data + i, 1}, {frame.data + i + 1, 1});
  }
}

TalkerNetwork load_talker(Ops& ops, const QwenCheckpoint& model, Precision precision) {
  const Weights weights = model.weights(ops, precision, "talker.");
  TalkerNetwork network(ops, model, weights["talker"], read_qwen_tts_config(model), precision);
  weights.require_all_used();
  weights.release_file();
  return network;
}

}  // namespace myna
