#include "support/files.h"
#include "recorded_models.h"
#include "support/model_writers.h"
#include "support/overwriting.h"
#include "tts/qwen/codec/codec.h"
#include "tts/qwen/gguf_export.h"
#include "tts/qwen/qwen_tts.h"
#include "tts/qwen/tensor_names.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;

std::vector<float> spoken(const fs::path& path, const VoiceOptions& options) {
  const auto model = load_qwen_tts(one_thread(), path, Precision::f32);
  VoiceOptions voice = options;
  if (model->abilities().clones)
    voice.clone = std::make_shared<ClonedVoice>(model->clone(one_thread(), qwen_clip(24000), "Go."));
  const auto synthesizer = model->sentence_synthesizer(one_thread(), voice);
  std::vector<float> samples;
  for (synthesizer->begin("Hi.", 3); synthesizer->step(samples);) {
  }
  return samples;
}

void write(const fs::path& path, const ModelFile& file) {
  write_file_atomically(path, gguf_file(file.metadata, file.tensors));
}

void edit(const fs::path& path, std::string_view from, std::string_view to) {
  const Replacement change{from, to};
  write_file_atomically(path, replace_parts(read_file(path, 1 << 20), {&change, 1}));
}

TEST(QwenFiles, TensorsHaveThePortsNames) {
  for (const auto& [official, gguf] : std::map<std::string, std::string>{
           {"talker.model.layers.27.self_attn.q_norm.weight", "talker.blk.27.attn_q_norm.weight"},
           {"talker.codec_head.weight", "talker.codec_head.weight"},
           {"talker.code_predictor.model.codec_embedding.14.weight", "code_pred.codec_embd.14.weight"},
           {"speaker_encoder.blocks.2.tdnn1.conv.bias", "spk_enc.blk.2.tdnn1.bias"},
           {"speaker_encoder.blocks.3.res2net_block.blocks.6.conv.bias", "spk_enc.blk.3.res2net.6.bias"},
           {"speaker_encoder.asp.conv.weight", "spk_enc.asp.conv.weight"},
           {"decoder.quantizer.rvq_rest.vq.layers.10._codebook.cluster_usage", "tok_dec.vq_rest.10.usage"},
           {"decoder.pre_transformer.layers.7.mlp_layer_scale.scale", "tok_dec.pre_tfm.blk.7.ffn_scale"},
           {"decoder.upsample.1.1.gamma", "tok_dec.upsample.1.gamma"},
           {"decoder.decoder.4.block.0.beta", "tok_dec.dec.4.snake.beta"},
           {"decoder.decoder.4.block.2.conv1.conv.bias", "tok_dec.dec.4.res.2.conv1.bias"},
           {"encoder.encoder.layers.10.block.3.conv.weight", "tok_enc.res.10.blk.3.weight"},
           {"encoder.encoder_transformer.layers.0.mlp.fc2.weight", "tok_enc.blk.0.ffn_down.weight"}}) {
    EXPECT_EQ(gguf_tensor_name(official), gguf);
    EXPECT_EQ(official_tensor_name(gguf, false), official);
  }
}

TEST(QwenFiles, GgufFilesSpeakAsTheirFolderDoes) {
  for (const auto& [kind, model] : tiny_qwen().models) {
    const TemporaryFolder folder;
    write(folder / "model.gguf", export_qwen_tts(model.path).file);
    EXPECT_ERROR(spoken(folder / "model.gguf", {}), "needs its codec beside it");
    write(folder / "Tokenizer-f32.gguf", export_qwen_codec(model.path).file);
    const VoiceOptions options{.preset = kind == "custom_voice" ? "eric" : "", .language = "zh"};
    EXPECT_EQ(spoken(folder / "model.gguf", options), spoken(model.path, options)) << kind;
    EXPECT_ERROR(spoken(folder / "Tokenizer-f32.gguf", {}), "only the codec");
  }
}

// The text embedding and the speaker encoder stay in the file after loading.
TEST(QwenFiles, AModelWhoseFileIsOverwrittenAfterLoadingSaysSo) {
  for (const auto overwrite : {truncate_file, rewrite_in_place}) {
    const TemporaryFolder folder;
    write_tiny_qwen(folder.path(), "base");
    make_old(folder / "model.safetensors");
    const auto model = load_qwen_tts(one_thread(), folder.path(), Precision::f32);
    const VoiceOptions voice{.clone = std::make_shared<ClonedVoice>(model->clone(one_thread(), qwen_clip(24000), ""))};
    const auto speak = [&] {
      const auto synthesizer = model->sentence_synthesizer(one_thread(), voice);
      std::vector<float> samples;
      synthesizer->begin("Hi.", 3);
      synthesizer->step(samples);
    };
    speak();
    overwrite(folder / "model.safetensors");
    EXPECT_ERROR(speak(), "model.safetensors was overwritten");
    EXPECT_ERROR(model->clone(one_thread(), qwen_clip(24000), ""), "model.safetensors was overwritten");
  }
}

TEST(QwenFiles, EitherPortsKeysAndNumberingSuffice) {
  const fs::path source = tiny_qwen().models.at("custom_voice").path;
  const TemporaryFolder folder;
  GgufExport model = export_qwen_tts(source);
  std::get<std::vector<std::string>>(model.file.metadata.at("qwen3-tts.speaker.dialects")).front() = "false";
  std::erase_if(model.file.metadata, [](const auto& entry) { return entry.first.starts_with("qwen3-tts.talker."); });
  write(folder / "model.gguf", model.file);

  const GgufExport codec = export_qwen_codec(source);
  ModelFile renumbered{.metadata = codec.file.metadata};
  for (const char* key : {"num_codebooks", "codebook_size", "decoder.num_layers", "decoder.num_heads"})
    EXPECT_EQ(renumbered.metadata.erase(std::string("qwen3-tts-tokenizer.") + key), 1);
  const auto units =
      std::to_array<Replacement>({{".res.2.", ".res.0."}, {".res.3.", ".res.1."}, {".res.4.", ".res.2."}});
  for (const auto& [name, tensor] : codec.file.tensors)
    renumbered.tensors[name.starts_with("tok_dec.") ? replace_parts(name, units) : name] = tensor;
  write(folder / "tokenizer.gguf", renumbered);
  EXPECT_EQ(spoken(folder / "model.gguf", {}), spoken(source, {}));
}

TEST(QwenFiles, GenerationSettingsApply) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder.path(), "base");
  write_file_atomically(folder / "generation_config.json", R"({"do_sample": false, "subtalker_top_k": 7})");
  const CodeSampling sampling = read_qwen_tts_config(QwenCheckpoint::open_model(folder.path())).sampling;
  EXPECT_EQ(sampling.first.at(0).temperature, 0);
  EXPECT_EQ(sampling.others.at(0).temperature, 0.9F);
  EXPECT_EQ(sampling.others.at(0).top_k, 7);
}

TEST(QwenFiles, DamageIsNamed) {
  struct Damage {
    const char *file, *from, *to, *message;
  };
  for (const auto& [file, from, to, message] : std::vector<Damage>{
           {"config.json", R"("qwen3_tts")", R"("llama")", "expected a Qwen3-TTS model"},
           {"config.json", R"("custom_voice")", R"("singer")", "tts_model_type is"},
           {"config.json", R"("num_hidden_layers": 2)", R"("num_hidden_layers": 1)", "has no place"},
           {"config.json", R"("num_hidden_layers": 2)", R"("num_hidden_layers": 999)", "from 1 to 128"},
           {"config.json", R"("text_vocab_size": 320)", R"("text_vocab_size": 999)", "text embedding is [320, 48]"},
           {"config.json", R"("head_dim": 32)", R"("head_dim": 1)", "a head has 1 channels"},
           {"config.json", R"("num_key_value_heads": 2)", R"("num_key_value_heads": 3)", "cannot share 3 key heads"},
           {"speech_tokenizer/config.json", R"("head_dim":)", R"("head_dim": 1, "was":)", "a head has 1 channels"},
           {"config.json", R"("im_end_token_id")", R"("other")", "im_end_token_id is missing"},
           {"config.json", R"("codec_eos_token_id": 166)", R"("codec_eos_token_id": 6)", "one of the 64 codes"},
           {"config.json", R"("ryan": 1077)", R"("ryan": 5000)", "has the id 5000"},
           {"config.json", R"("eric": "sichuan_dialect")", R"("eric": "scots")", "has no id"},
           {"vocab.json", ": 0,", ": 400,", "401 tokens"},
           {"vocab.json", ": 0,", ": -1,", "is not a number below"},
           {"speech_tokenizer/config.json", "[8, 5, 4, 3]", "[8, 5, 4, 0]", "upsample_rates"},
           {"speech_tokenizer/config.json", "[8, 5, 4, 3]", "[8, 5, 4, 4]", "a frame has 2560 samples"},
           {"speech_tokenizer/config.json", R"("num_quantizers": 16)", R"("num_quantizers": 1)", "at least 2"},
           {"speech_tokenizer/config.json", "{", R"({"output_sample_rate": 16000,)", "output_sample_rate is 16000"}}) {
    const TemporaryFolder folder;
    write_tiny_qwen(folder.path(), "custom_voice");
    edit(folder / file, from, to);
    EXPECT_ERROR(spoken(folder.path(), {}), message);
  }
}

TEST(QwenFiles, WeightsThatOverflowAreAnError) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder.path(), "custom_voice", {{"talker.model.norm", 3e38}});
  EXPECT_ERROR(spoken(folder.path(), {}), "not finite");
}

}  // namespace
}  // namespace myna::test
