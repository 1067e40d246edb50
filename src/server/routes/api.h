#pragma once

#include <chrono>
#include <memory>

#include "asr/options.h"
#include "runtime/runtime.h"
#include "server/http/routes.h"
#include "server/metrics.h"

namespace myna::server {

namespace llama {
struct Options;
class State;
}  // namespace llama

struct ApiOptions {
  double max_audio_seconds = 6 * 3600;
  TranscribeOptions transcription;               // What a request starts from.
  std::chrono::milliseconds keep_alive{10'000};  // The longest silence in a stream of events.
  int max_stored_responses = 1000;               // Of the Responses API, for each key.
  std::size_t max_stored_bytes = 64 << 20;
  std::shared_ptr<const llama::Options> llama_server;  // Null unless the server stands in for llama-server.
};

// What the handlers share.
struct Api {
  Runtime& runtime;
  Metrics& metrics;
  llama::State& llama;
  ApiOptions options;
};

// The recording in the form's part `part`. Its format is told from its bytes alone.
AudioInput open_upload(const Request& request, const std::string& part, const AudioReaderOptions& options);

Response transcribe(const Api& api, const Request& request);
Response translate(const Api& api, const Request& request);
Response whisper_server_inference(const Api& api, const Request& request);

Response speak(const Api& api, const Request& request);
Response list_voices(const Api& api, const Request& request);
Response clone_voice(const Api& api, const Request& request);
Response delete_voice(const Api& api, const Request& request);

Response chat(const Api& api, const Request& request);
Response complete(const Api& api, const Request& request);

Response embed(const Api& api, const Request& request);
Response rerank(const Api& api, const Request& request);

Response list_models(const Api& api, const Request& request);
Response describe_model(const Api& api, const Request& request);
Response list_speech_models(const Api& api, const Request& request);

}  // namespace myna::server
