#include <algorithm>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/loading.h"
#include "cli/speech/audio_output.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "core/files.h"
#include "media/preload.h"
#include "runtime/loaded_models.h"
#include "tts/code_file.h"

namespace myna::cli {
namespace {

struct Arguments {
  std::filesystem::path input;
  ModelSpec model{.role = ModelRole::codec};
  AudioReaderOptions audio{.rate = kCodecRate};
  OutputSettings output;
  int chunk_frames = 25;
};

std::vector<float> read_at_most(AudioInput& audio, std::size_t most_samples) {
  Channels all = audio.read(static_cast<double>(most_samples + 1) / kCodecRate, print_warning);
  require(!all.empty(), "{}: expected audio to encode, found no samples", audio.name());
  require(all.front().size() <= most_samples, "{}: expected at most {} s; choose a part with --offset and --duration",
          audio.name(), most_samples / kCodecRate);
  return std::move(all.front());
}

int encode(const Arguments& arguments) {
  const std::filesystem::path& target = arguments.output.path;
  require_usage(!target.empty() && (target != "-" || !output_is_terminal()), "expected -o FILE for the codes");
  require_kept(arguments.output, arguments.input, "input");
  AudioInput audio = open_recording(arguments.input, arguments.audio);
  const auto codec = load_as<LoadedCodec>(arguments.model, load_context());
  const CodecEncoder encoder = codec->read_encoder();
  const std::vector<float> samples =
      read_at_most(audio, std::size_t{CodecEncoder::kMaxFrames} * encoder.frame_samples());
  const std::string bytes = codes_to_npy(encoder.encode(*codec->ops, samples), encoder.config().codebooks);
  target == "-" ? print_result(bytes) : write_file_atomically(target, bytes);
  return kSuccess;
}

int decode(const Arguments& arguments) {
  check_output(arguments.output);
  require_kept(arguments.output, arguments.input, "input");
  const std::string bytes = read_bytes(arguments.input);
  [[maybe_unused]] const std::future<void> encoders = preload_ffmpeg();
  const auto codec = load_as<LoadedCodec>(arguments.model, load_context());
  const CodecDecoder decoder = codec->read_decoder();
  const CodecDecoderConfig& config = decoder.config();
  const std::vector<int> codes = blaming(display_name(arguments.input),
                                         [&] { return codes_from_npy(bytes, config.codebooks, config.codebook_size); });

  const std::unique_ptr<AudioOutput> output = open_output(arguments.output, kCodecRate);
  CodecStream stream(*codec->ops, decoder);
  const std::size_t chunk =
      arguments.chunk_frames == 0 ? codes.size() : static_cast<std::size_t>(arguments.chunk_frames) * config.codebooks;
  for (std::size_t at = 0; at < codes.size(); at += chunk) {
    show_progress("Decoding", static_cast<double>(at) / static_cast<double>(codes.size()), "");
    std::vector<float> samples;
    stream.decode(*codec->ops, std::span(codes).subspan(at, std::min(chunk, codes.size() - at)), samples);
    output->write(samples);
  }
  output->finish();
  clear_status();
  return kSuccess;
}

Flag codec_flag(ModelSpec& spec) { return model_flag(spec, "The codec, or a Qwen3-TTS model that holds it"); }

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
                       codec_flag(arguments->model)},
                      device_options(arguments->model).without({"precision"})},
                     audio_flags(arguments->audio)},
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
                      {codec_flag(arguments->model),
                       {"--chunk-frames", "N", "Frames decoded at a time, or 0 for all. The sound is the same [25]",
                        integer_into(arguments->chunk_frames, 0, 1'000'000'000)}},
                      device_options(arguments->model)},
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
