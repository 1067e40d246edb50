#include "capi/orders.h"

#include <deque>

#include "capi/struct_fields.h"
#include "formats/excerpt.h"
#include "runtime/jobs/generation.h"

namespace myna::capi {
namespace {

std::optional<const FormatInfo*> parse_format(std::string_view name) {
  const std::optional<TranscriptFormat> format = find_format(name);
  return format ? std::optional(&format_info(*format)) : std::nullopt;
}

// The HTML page is left out, since it would need the recording as MP3.
std::optional<const FormatInfo*> parse_document_format(std::string_view name) {
  return name == "html" ? std::nullopt : parse_format(name);
}

constexpr std::tuple kHubFields{field("cache", &HubSettings::cache, rule::Name{"FOLDER", OptionType::path},
                                      "The folder that downloads go to; the default is huggingface_hub's"),
                                field("offline", &HubSettings::offline, rule::Switch(), "Never download")};

constexpr std::tuple kDocumentFields{
    field("format", &TranscriptionOrder::format,
          rule::Custom<const FormatInfo*>{OptionType::text, "F", "a format of the command line's other than html",
                                          parse_document_format},
          "Of the result's document, such as txt, json, srt or vtt")};

constexpr std::tuple kConvertedFields{
    field("format", &ConversionOrder::format,
          rule::Custom<const FormatInfo*>{OptionType::text, "F", "a format of the command line's", parse_format},
          "Of the result's document, such as txt, json, srt or html")};

constexpr std::tuple kCloneFields{field("clone_transcript", &SpeechOrder::clone_transcript, rule::Text(),
                                        "What is said in the recording to clone, which makes the likeness closer")};

Options options_of(ModelOrder& order) {
  return bind_options(order.spec, std::tuple_cat(kDeviceFields, kTranscriptionModelFields, kSpeakerModelFields,
                                                 kLanguageModelFields)) +
         bind_options(order.hub, kHubFields) + sampling_options(order.spec);
}

Options options_of(TranscriptionOrder& order) {
  const Options document = bind_options(order, kDocumentFields);
  const Options known = bind_options(order.request.speakers, kKnownSpeakerFields);
  if (!order.is_live) return transcription_options(order.request) + known + document;
  return transcribe_options(order.request.options) + bind_options(order.request.edits, kTextEditFields) +
         bind_options(order.request.cues, kCueFields) + bind_options(order.live, kLiveFields) +
         bind_options(order.request.speakers, kVoiceCountFields) + known + document;
}

// myna_transcribe and myna_listen share one struct, and each passes over the other's fields.
Options options_of_struct(TranscriptionOrder& order) {
  return transcription_options(order.request) + bind_options(order.live, kLiveFields) +
         bind_options(order, kDocumentFields);
}

Options options_of(ConversionOrder& order) {
  return conversion_options(order.options) + bind_options(order, kConvertedFields);
}

Options options_of(DetectionOrder& order) {
  return bind_options(order.audio, kAudioReaderFields) + bind_options(order.vad, kVadFields);
}

Options options_of(DiarizationOrder& order) {
  return bind_options(order.audio, kAudioReaderFields) +
         bind_options(order.request, std::tuple_cat(kVoiceCountFields, kKnownSpeakerFields));
}

Options options_of(SpeechOrder& order) { return speech_options(order.speech) + bind_options(order, kCloneFields); }

// The sampling's defaults are a model's own, so the listing shows none.
Options options_of(GenerationOrder& order) {
  const Options sampling = bind_options(order.request.generation.sampling, kSamplingFields).without_defaults();
  return answer_options(order.request) + sampling +
         (order.is_chat ? bind_options(order.request, kChatFields) : bind_options(order.request, kInfillFields));
}

Options options_of(QuantizeOptions& order) { return bind_options(order, kQuantizeFields); }

using Model = myna_model_options;
constexpr StructField<Model> kModelStruct[] = {{"device", &Model::device},    {"precision", &Model::precision},
                                               {"cache", &Model::cache},      {"offline", &Model::offline, Unset::zero},
                                               {"threads", &Model::threads},  {"context", &Model::context},
                                               {"parallel", &Model::parallel}};

using Vad = myna_vad_options;
constexpr StructField<Vad> kVadStruct[] = {{"threshold", &Vad::threshold},
                                           {"silence_threshold", &Vad::silence_threshold, Unset::negative},
                                           {"min_speech", &Vad::min_speech, Unset::nan},
                                           {"min_silence", &Vad::min_silence},
                                           {"max_speech", &Vad::max_speech, Unset::infinity},
                                           {"padding", &Vad::padding, Unset::nan}};

using Transcribe = myna_transcribe_options;
constexpr StructField<Transcribe> kTranscribeStruct[] = {{"language", &Transcribe::language},
                                                         {"prompt", &Transcribe::prompt},
                                                         {"hotwords", &Transcribe::hotwords},
                                                         {"grammar", &Transcribe::grammar},
                                                         {"format", &Transcribe::format},
                                                         {"use_vad", &Transcribe::use_vad},
                                                         {"max_context", &Transcribe::max_context},
                                                         {"translate", &Transcribe::translate},
                                                         {"word_times", &Transcribe::word_times},
                                                         {"language_per_stretch", &Transcribe::language_per_stretch},
                                                         {"suppress_non_speech", &Transcribe::suppress_non_speech},
                                                         {"beam_size", &Transcribe::beam_size},
                                                         {"best_of", &Transcribe::best_of},
                                                         {"temperature", &Transcribe::temperature},
                                                         {"temperature_step", &Transcribe::temperature_step},
                                                         {"max_compression_ratio", &Transcribe::max_compression_ratio},
                                                         {"min_log_probability", &Transcribe::min_log_probability},
                                                         {"no_speech_threshold", &Transcribe::no_speech_threshold},
                                                         {"seed", &Transcribe::seed},
                                                         {"phrase_pause", &Transcribe::phrase_pause},
                                                         {"guess_interval", &Transcribe::guess_interval},
                                                         {"max_phrase", &Transcribe::max_phrase}};

using Convert = myna_convert_options;
constexpr StructField<Convert> kConvertStruct[] = {{"format", &Convert::format}};

using Diarize = myna_diarize_options;
constexpr StructField<Diarize> kDiarizeStruct[] = {{"speakers", &Diarize::speakers}};

using Speech = myna_speech_options;
constexpr StructField<Speech> kSpeechStruct[] = {
    {"voice", &Speech::voice},       {"clone_transcript", &Speech::clone_transcript},
    {"language", &Speech::language}, {"instruction", &Speech::instruction},
    {"speed", &Speech::speed},       {"seed", &Speech::seed}};

using Generate = myna_generate_options;
constexpr StructField<Generate> kChatStruct[] = {{"tools", &Generate::tools},
                                                 {"tool_choice", &Generate::tool_choice},
                                                 {"thinking", &Generate::thinking, Unset::negative},
                                                 {"reasoning_budget", &Generate::reasoning_budget, Unset::negative}};
constexpr StructField<Generate> kGenerateStruct[] = {{"schema", &Generate::schema},
                                                     {"grammar", &Generate::grammar},
                                                     {"max_tokens", &Generate::max_tokens, Unset::zero},
                                                     {"top_k", &Generate::top_k, Unset::negative},
                                                     {"temperature", &Generate::temperature, Unset::nan},
                                                     {"top_p", &Generate::top_p, Unset::nan},
                                                     {"min_p", &Generate::min_p, Unset::nan},
                                                     {"repetition_penalty", &Generate::repetition_penalty, Unset::nan},
                                                     {"presence_penalty", &Generate::presence_penalty, Unset::nan},
                                                     {"frequency_penalty", &Generate::frequency_penalty, Unset::nan},
                                                     {"seed", &Generate::seed, Unset::negative}};

using Quantize = myna_quantize_options;
constexpr StructField<Quantize> kQuantizeStruct[] = {{"type", &Quantize::type},
                                                     {"importance_matrix", &Quantize::importance_matrix},
                                                     {"pure", &Quantize::pure},
                                                     {"threads", &Quantize::threads}};

constexpr StructField<myna_audio> kAudioStruct[] = {{"offset", &myna_audio::offset, Unset::zero},
                                                    {"duration", &myna_audio::duration, Unset::zero}};

// The options of a fresh order. Only their descriptions and defaults may be used.
template <class Order>
Options described(Order order = {}) {
  return options_of(order);
}

Model default_model_options() { return default_struct(kModelStruct, described<ModelOrder>()); }
Vad default_vad_options() { return default_struct(kVadStruct, described<DetectionOrder>()); }
Diarize default_diarize_options() { return default_struct(kDiarizeStruct, described<DiarizationOrder>()); }
Speech default_speech_options() { return default_struct(kSpeechStruct, described<SpeechOrder>()); }
Quantize default_quantize_options() { return default_struct(kQuantizeStruct, described<QuantizeOptions>()); }

Transcribe default_transcribe_options() {
  TranscriptionOrder order;
  return default_struct(kTranscribeStruct, options_of_struct(order));
}

Generate default_generate_options() {
  const Options options = described<GenerationOrder>({.is_chat = true});
  return default_struct(kGenerateStruct, options, default_struct(kChatStruct, options));
}

void apply_vad(const Vad* given, const Options& options, const std::string& prefix) {
  const Vad vad = read_struct(given, default_vad_options(), "myna_vad_options");
  apply_fields(vad, kVadStruct, options, prefix);
  apply_settings(vad, kVadStruct, options, prefix);
}

// The options of a function, in the form that C reads.
class Listing {
 public:
  Listing(std::string_view function, Options options) : function_(function), options_(std::move(options)) {
    for (const Option& option : options_) {
      pointers_.push_back(&views_.emplace_back(
          myna_option{sizeof(myna_option), option.name.c_str(), option.help, option.syntax.expected.c_str(),
                      option.value.c_str(), static_cast<myna_option_type>(option.syntax.type), option.syntax.is_list}));
    }
    pointers_.push_back(nullptr);
  }
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;

  std::string_view function() const { return function_; }
  const myna_option* const* data() const { return pointers_.data(); }

 private:
  std::string_view function_;
  Options options_;
  std::deque<myna_option> views_;
  std::vector<const myna_option*> pointers_;
};

const myna_option* const* list_options(std::string_view function) {
  static const Listing kListings[] = {{"myna_model_load", described<ModelOrder>()},
                                      {"myna_transcribe", described<TranscriptionOrder>()},
                                      {"myna_listen", described<TranscriptionOrder>({.is_live = true})},
                                      {"myna_detect_speech", described<DetectionOrder>()},
                                      {"myna_convert", described<ConversionOrder>()},
                                      {"myna_diarize", described<DiarizationOrder>()},
                                      {"myna_speak", described<SpeechOrder>()},
                                      {"myna_chat", described<GenerationOrder>({.is_chat = true})},
                                      {"myna_complete", described<GenerationOrder>()},
                                      {"myna_quantize", described<QuantizeOptions>()}};
  for (const Listing& listing : kListings) {
    if (listing.function() == function) return listing.data();
  }
  throw Failure(MYNA_ERROR_ARGUMENT,
                fmt::format("expected a function that takes options, found {}", excerpt(function)));
}

}  // namespace

void read_options(const Model* given, ModelOrder& order) {
  const Model fields = read_struct(given, default_model_options(), "myna_model_options");
  const Options options = options_of(order);
  const bool is_offline_anyway = order.hub.offline;  // No option lifts HF_HUB_OFFLINE.
  apply_fields(fields, kModelStruct, options);
  apply_settings(fields, kModelStruct, options);
  order.hub.offline |= is_offline_anyway;
}

void read_options(const Transcribe* given, TranscriptionOrder& order) {
  const Transcribe fields = read_struct(given, default_transcribe_options(), "myna_transcribe_options");
  const Options options = options_of(order);
  apply_fields(fields, kTranscribeStruct, options_of_struct(order));
  apply_vad(fields.vad, options, "vad_");
  apply_settings(fields, kTranscribeStruct, options);
  if (order.format != nullptr) order.request.prepare_for(*order.format);
}

void read_options(const Convert* given, ConversionOrder& order) {
  const Convert fields = read_struct(given, {}, "myna_convert_options");
  const Options options = options_of(order);
  apply_fields(fields, kConvertStruct, options);
  apply_settings(fields, kConvertStruct, options);
}

void read_options(const Vad* given, DetectionOrder& order) { apply_vad(given, options_of(order), ""); }

void read_options(const Diarize* given, DiarizationOrder& order) {
  const Diarize fields = read_struct(given, default_diarize_options(), "myna_diarize_options");
  const Options options = options_of(order);
  apply_fields(fields, kDiarizeStruct, options);
  apply_settings(fields, kDiarizeStruct, options);
}

void read_options(const Speech* given, SpeechOrder& order) {
  const Speech fields = read_struct(given, default_speech_options(), "myna_speech_options");
  const Options options = options_of(order);
  apply_fields(fields, kSpeechStruct, options);
  apply_settings(fields, kSpeechStruct, options);
  order.clone = fields.clone;
}

void read_options(const Generate* given, GenerationOrder& order) {
  const Generate fields = read_struct(given, default_generate_options(), "myna_generate_options");
  const Options options = options_of(order);
  apply_fields(fields, kGenerateStruct, options);
  if (order.is_chat) apply_fields(fields, kChatStruct, options);
  for (const char* stop : array_of(fields.stop, fields.stop_count, "stop strings")) set_option(options, "stop", stop);
  std::vector all_fields(std::begin(kGenerateStruct), std::end(kGenerateStruct));
  all_fields.insert(all_fields.end(), std::begin(kChatStruct), std::end(kChatStruct));
  apply_settings(fields, all_fields, options);
}

void read_options(const Quantize* given, QuantizeOptions& order) {
  const Quantize fields = read_struct(given, default_quantize_options(), "myna_quantize_options");
  const Options options = options_of(order);
  apply_fields(fields, kQuantizeStruct, options);
  apply_settings(fields, kQuantizeStruct, options);
}

AudioInput open_audio(const myna_audio* given, AudioReaderOptions options) {
  const myna_audio audio = read_struct(&required(given, "a recording"), {}, "myna_audio");
  const int sources = (audio.path != nullptr) + (audio.bytes != nullptr) + (audio.samples != nullptr);
  require_argument(sources == 1, "expected one of a recording's path, bytes and samples, found {}", sources);
  apply_fields(audio, kAudioStruct, bind_options(options, kAudioReaderFields));

  if (audio.bytes != nullptr)
    return AudioInput::from_bytes({static_cast<const char*>(audio.bytes), audio.byte_count}, options);
  if (audio.path != nullptr) {
    const std::string path = audio.path;
    require_argument(!path.empty(), "expected a recording's path, found an empty one");
    return AudioInput::from_file(path == "-" ? "./-" : path, options, path);  // Standard input is the host's.
  }
  return blaming(MYNA_ERROR_ARGUMENT, [&] {
    return AudioInput::from_samples({audio.samples, audio.sample_count}, audio.channels == 0 ? 1 : audio.channels,
                                    audio.sample_rate == 0 ? kSpeechRate : audio.sample_rate, options);
  });
}

}  // namespace myna::capi

using namespace myna::capi;

// These allocate, so they too must keep exceptions in.
void myna_model_options_init(Model* options, size_t size) {
  guarded([&] { init_struct(options, size, default_model_options()); });
}

void myna_vad_options_init(Vad* options, size_t size) {
  guarded([&] { init_struct(options, size, default_vad_options()); });
}

void myna_transcribe_options_init(Transcribe* options, size_t size) {
  guarded([&] { init_struct(options, size, default_transcribe_options()); });
}

void myna_convert_options_init(Convert* options, size_t size) { init_struct(options, size, {}); }

void myna_diarize_options_init(Diarize* options, size_t size) {
  guarded([&] { init_struct(options, size, default_diarize_options()); });
}

void myna_speech_options_init(Speech* options, size_t size) {
  guarded([&] { init_struct(options, size, default_speech_options()); });
}

void myna_generate_options_init(Generate* options, size_t size) {
  guarded([&] { init_struct(options, size, default_generate_options()); });
}

void myna_quantize_options_init(Quantize* options, size_t size) {
  guarded([&] { init_struct(options, size, default_quantize_options()); });
}

myna_status myna_list_options(const char* function, const myna_option* const** options) {
  return giving(options, [&] { return list_options(&required(function, "a function's name")); });
}
