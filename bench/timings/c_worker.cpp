// Times a request through the C API. It reads its orders from standard input, as fronts.py describes.

#include <myna.h>

#include <chrono>
#include <deque>
#include <iostream>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Json = nlohmann::ordered_json;  // The order of a schema's properties is that of the answer's.
using Job = std::unique_ptr<myna_job, decltype(&myna_job_free)>;

void check(myna_status status) {
  if (status != MYNA_OK) throw std::runtime_error(myna_last_error());
}

// Keeps the strings that the API is given.
class Texts {
 public:
  const char* operator()(const Json& value) {
    return texts_.emplace_back(value.is_string() ? value.get<std::string>() : value.dump()).c_str();
  }

  std::vector<myna_setting> settings(const Json& options) {
    std::vector<myna_setting> list;
    for (const auto& [name, value] : options.items()) list.push_back({(*this)(name), (*this)(value)});
    return list;
  }

 private:
  std::deque<std::string> texts_;
};

template <class Options>
Options options_of(void (*initialize)(Options*, std::size_t), const std::vector<myna_setting>& settings) {
  Options options;
  initialize(&options, sizeof options);
  options.settings = settings.data();
  options.setting_count = settings.size();
  return options;
}

class Request {
 public:
  Request(const Json& json, int threads) : json_(json), verb_(json["verb"]), threads_(threads) {
    for (const Json& input : json["inputs"]) inputs_.push_back(texts_(input));
    settings_ = texts_.settings(json["options"]);
  }

  // Only this is timed. It leaves the results in the form in which the API gives them.
  void run(myna_model* model) {
    if (verb_ == "embed") {
      dimensions_ = myna_model_get_info(model)->dimensions;
      numbers_.resize(inputs_.size() * dimensions_);
      check(myna_embed(model, inputs_.data(), inputs_.size(), nullptr, numbers_.data()));
    } else if (verb_ == "rerank") {
      numbers_.resize(inputs_.size());
      check(myna_rerank(model, texts_(json_["query"]), inputs_.data(), inputs_.size(), nullptr, numbers_.data()));
    } else if (verb_ == "speak") {
      const auto speech = options_of(myna_speech_options_init, settings_);
      check(myna_speak_to_file(model, inputs_[0], &speech, texts_(json_["destination"]), nullptr));
    } else if (verb_ == "quantize") {
      auto quantizing = options_of(myna_quantize_options_init, settings_);
      quantizing.threads = threads_;
      check(myna_quantize(texts_(json_["model"]), texts_(json_["destination"]), &quantizing, nullptr));
    } else {
      std::vector<Job> jobs;
      jobs.reserve(inputs_.size());
      for (const char* input : inputs_) jobs.push_back(start(model, input));
      for (const Job& job : jobs) results_.push_back(finish(job.get()));
    }
  }

  Json output() const {
    if (dimensions_ == 0) return numbers_.empty() ? results_ : Json(numbers_);
    Json vectors;
    for (auto row = numbers_.begin(); row != numbers_.end(); row += dimensions_)
      vectors.push_back(std::vector<float>(row, row + dimensions_));
    return vectors;
  }

 private:
  Job start(myna_model* model, const char* input) {
    myna_job* job = nullptr;
    const myna_audio audio{.size = sizeof audio, .path = input};
    const auto transcription = options_of(myna_transcribe_options_init, settings_);
    const auto generation = options_of(myna_generate_options_init, settings_);
    if (verb_ == "transcribe") {
      check(myna_transcribe(model, &audio, &transcription, &job));
    } else if (verb_ == "detect") {
      check(myna_detect_speech(model, &audio, nullptr, &job));
    } else if (verb_ == "chat") {
      check(myna_chat(model, texts_(Json::array({{{"role", "user"}, {"content", input}}})), &generation, &job));
    } else {
      check(myna_complete(model, input, &generation, &job));
    }
    return {job, myna_job_free};
  }

  Json finish(myna_job* job) const {
    std::string text;
    double speech_seconds = 0;
    const myna_event* event = nullptr;
    do {
      check(myna_job_next(job, -1, &event));
      if (event->type == MYNA_EVENT_SEGMENT || event->type == MYNA_EVENT_TEXT)
        text.append(event->text, event->text_size);
      if (event->type == MYNA_EVENT_SPAN) speech_seconds += event->end - event->start;
    } while (event->type != MYNA_EVENT_END);
    if (verb_ == "transcribe") return text;
    if (verb_ == "detect") return speech_seconds;
    return {{"text", text}, {"tokens", myna_job_get_info(job)->generated_tokens}};
  }

  Json json_;
  std::string verb_;
  int threads_;
  Texts texts_;
  std::vector<const char*> inputs_;
  std::vector<myna_setting> settings_;
  Json results_;
  std::vector<float> numbers_;
  int dimensions_ = 0;
};

// Quantizing needs no loaded model, so it gets none.
myna_model* load(const Json& orders) {
  const std::map<std::string, myna_model_kind> kinds{
      {"transcribe", MYNA_MODEL_TRANSCRIPTION}, {"detect", MYNA_MODEL_VAD},    {"speak", MYNA_MODEL_SPEECH},
      {"complete", MYNA_MODEL_LANGUAGE},        {"chat", MYNA_MODEL_LANGUAGE}, {"embed", MYNA_MODEL_EMBEDDING},
      {"rerank", MYNA_MODEL_RERANKING}};
  const auto kind = kinds.find(orders["request"]["verb"]);
  if (kind == kinds.end()) return nullptr;
  Texts texts;
  const std::vector<myna_setting> settings = texts.settings(orders["request"]["model_options"]);
  auto options = options_of(myna_model_options_init, settings);
  options.threads = orders["threads"];
  const Json& name = orders["request"]["model"];
  myna_model* model = nullptr;
  check(myna_model_load(kind->second, name.is_null() ? nullptr : texts(name), &options, nullptr, &model));
  return model;
}

}  // namespace

int main() try {
  const Json orders = Json::parse(std::cin);
  const std::unique_ptr<myna_model, decltype(&myna_model_free)> model(load(orders), myna_model_free);
  if (!orders["primer"].is_null()) Request(orders["primer"], orders["threads"]).run(model.get());
  Request request(orders["request"], orders["threads"]);
  const auto start = std::chrono::steady_clock::now();
  request.run(model.get());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << Json{{"seconds", time.count()}, {"output", request.output()}}.dump() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
