#include <algorithm>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/llm/text_files.h"
#include "cli/speech/audio_output.h"
#include "cli/speech/speech_engine.h"
#include "cli/speech_flags.h"
#include "cli/terminal.h"
#include "core/files.h"
#include "hub/model_names.h"
#include "tts/code_file.h"
#include "tts/qwen/codec/codec.h"

namespace myna::cli {
namespace {

struct Arguments {
  std::filesystem::path input;
  EngineSettings engine{.model = "qwen3-tts-codec"};
  AudioReaderOptions audio{.rate = kCodecRate};
  OutputSettings output;
  int chunk_frames = 25;
};

std::filesystem::path find_codec(const Arguments& arguments) {
  return resolve_model(ModelRole::codec, arguments.engine.model, hub_settings());
}

std::vector<float> read_at_most(AudioReader& reader, std::size_t most_samples, const std::string& name) {
  std::vector<float> samples;
  for (AudioChunk chunk = reader.read(); !chunk.empty(); chunk = reader.read()) {
    samples.insert(samples.end(), chunk.samples.begin(), chunk.samples.end());
    require(samples.size() <= most_samples, "{}: expected at most {} s; choose a part with --offset and --duration",
            name, most_samples / kCodecRate);
  }
  for (const std::string& warning : reader.take_warnings()) print_warning(warning);
  require(!samples.empty(), "{}: expected audio to encode, found no samples", name);
  return samples;
}

int encode(const Arguments& arguments) {
  const std::filesystem::path& target = arguments.output.path;
  require_usage(!target.empty() && (target != "-" || !output_is_terminal()), "expected -o FILE for the codes");
  require_kept(arguments.output, arguments.input, "input");
  AudioReader reader = open_audio(arguments.input, arguments.audio);
  const std::unique_ptr<Ops> ops = make_ops(arguments.engine);
  const CodecEncoder encoder = load_codec_encoder(*ops, find_codec(arguments));
  const std::vector<float> samples = read_at_most(
      reader, std::size_t{CodecEncoder::kMaxFrames} * encoder.frame_samples(), display_name(arguments.input));
  const std::string bytes = codes_to_npy(encoder.encode(*ops, samples), encoder.config().codebooks);
  target == "-" ? print_result(bytes) : write_file_atomically(target, bytes);
  return kSuccess;
}

int decode(const Arguments& arguments) {
  check_output(arguments.output);
  require_kept(arguments.output, arguments.input, "input");
  const std::string bytes = read_bytes(arguments.input);
  const std::unique_ptr<Ops> ops = make_ops(arguments.engine);
  const CodecDecoder decoder = load_codec_decoder(*ops, find_codec(arguments), precision_of(arguments.engine));
  const CodecDecoderConfig& config = decoder.config();
  const std::vector<int> codes = blaming(display_name(arguments.input),
                                         [&] { return codes_from_npy(bytes, config.codebooks, config.codebook_size); });

  const std::unique_ptr<AudioOutput> output = open_output(arguments.output, kCodecRate);
  CodecStream stream(*ops, decoder);
  const std::size_t chunk =
      arguments.chunk_frames == 0 ? codes.size() : static_cast<std::size_t>(arguments.chunk_frames) * config.codebooks;
  for (std::size_t at = 0; at < codes.size(); at += chunk) {
    show_progress("Decoding", static_cast<double>(at) / static_cast<double>(codes.size()), "");
    std::vector<float> samples;
    stream.decode(*ops, std::span(codes).subspan(at, std::min(chunk, codes.size() - at)), samples);
    output->write(samples);
  }
  output->finish();
  clear_status();
  return kSuccess;
}

Flag codec_flag(EngineSettings& settings) {
  return {"-m,--model", "MODEL", fmt::format("The codec, or a Qwen3-TTS model that holds it [{}]", settings.model),
          name_into(settings.model)};
}

Command encode_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "encode",
          .summary = "Turn audio into codes: integers of shape [frames, 16], at 12.5 frames a second",
          .examples = "Example:\n  myna codec encode talk.wav -o codes.npy",
          .operands = Operands{.name = "AUDIO",
                               .help = "Audio or video, or - for standard input",
                               .required = true,
                               .set = text_into(arguments->input)},
          .groups = {{"Options",
                      {{"-o,--output", "FILE", "The .npy file to write", name_into(arguments->output.path)},
                       codec_flag(arguments->engine),
                       device_flag(arguments->engine),
                       threads_flag(arguments->engine)}},
                     range_flags(arguments->audio)},
          .run = [arguments] { return encode(*arguments); }};
}

Command decode_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "decode",
          .summary = "Turn codes into audio",
          .examples = "Example:\n  myna codec decode codes.npy -o talk.wav",
          .operands = Operands{.name = "CODES",
                               .help = "A .npy file of integers, [frames, 16], or - for standard input",
                               .required = true,
                               .set = text_into(arguments->input)},
          .groups = {{"Options",
                      {codec_flag(arguments->engine),
                       {"--chunk-frames", "N", "Frames decoded at a time, or 0 for all. The sound is the same [25]",
                        integer_into(arguments->chunk_frames, 0, 1'000'000'000)},
                       device_flag(arguments->engine),
                       precision_flag(arguments->engine, /*with_int4=*/true),
                       threads_flag(arguments->engine)}},
                     output_flags(arguments->output)},
          .run = [arguments] { return decode(*arguments); }};
}

}  // namespace

Command codec_command() {
  return {.name = "codec",
          .summary = "Turn audio into Qwen3-TTS's codes, and back",
          .subcommands = {encode_command(), decode_command()}};
}

}  // namespace myna::cli
