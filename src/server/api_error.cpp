#include "server/api_error.h"

#include <fmt/format.h>

#include <new>

#include "ops/device.h"
#include "runtime/jobs/generation.h"
#include "runtime/runtime.h"
#include "server/json.h"

namespace myna::server {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// The names that Anthropic's API and llama-server share.
std::string_view common_type(int status) {
  switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 404: return "not_found_error";
    case 429: return "rate_limit_error";
    default: return "invalid_request_error";
  }
}

std::string_view anthropic_type(int status) {
  switch (status) {
    case 413: return "request_too_large";
    case 503: return "overloaded_error";
    case 504: return "timeout_error";
    default: return status >= 500 ? "api_error" : common_type(status);
  }
}

std::string_view llama_server_type(const ApiError& error) {
  if (error.context > 0) return "exceed_context_size_error";
  if (error.status == 501) return "not_supported_error";
  if (error.status == 503) return "unavailable_error";
  return error.status >= 500 ? "server_error" : common_type(error.status);
}

}  // namespace

ApiError ApiError::from(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const ApiError& error) {
    return error;
  } catch (const Overloaded& error) {
    return {429, error.what(), "rate_limit_exceeded"};
  } catch (const UnknownName& error) {
    return {error.kind == std::string_view("model") ? 404 : 400, error.what(), error.kind + std::string("_not_found"),
            error.kind};
  } catch (const ModelUnavailable& error) {
    return {503, error.what(), "model_unavailable", "model"};
  } catch (const OutOfDeviceMemory& error) {
    return {503, error.what(), "out_of_memory"};
  } catch (const DeviceLost& error) {
    return {503, error.what(), "device_lost"};
  } catch (const std::bad_alloc&) {
    return {503, "the server is out of memory", "out_of_memory"};
  } catch (const PromptTooLong& error) {
    ApiError too_long(400, error.what(), "context_length_exceeded");
    too_long.prompt_tokens = error.tokens;
    too_long.context = error.context;
    return too_long;
  } catch (const AudioTooLong& error) {
    return {413, error.what(), "audio_too_long", error.recording};
  } catch (const AudioError& error) {
    return {400, error.what(), "invalid_audio", error.recording};
  } catch (const BatchFailure& error) {
    return {500, error.what()};
  } catch (const Error& error) {
    return {400, error.what()};
  } catch (const std::exception& error) {
    return {500, error.what()};
  }
}

std::string_view ApiError::type() const {
  if (status >= 500) return "server_error";
  return status == 429 ? "rate_limit_error" : "invalid_request_error";
}

std::string ApiError::message(Protocol protocol) const {
  if (context == 0) return what();
  const std::string count = prompt_tokens > 0 ? std::to_string(prompt_tokens) : "far more";
  switch (protocol) {
    case Protocol::openai:
      return fmt::format(
          "This model's maximum context length is {} tokens. However, your messages resulted in {} tokens.", context,
          count);
    case Protocol::anthropic: return fmt::format("prompt is too long: {} tokens > {} maximum", count, context - 1);
    case Protocol::llama_server:
      return fmt::format("request ({} tokens) exceeds the available context size ({} tokens), try increasing it", count,
                         context);
    default: return what();
  }
}

std::string ApiError::json(Protocol protocol) const {
  Json error{{"message", message(protocol)}};
  switch (protocol) {
    case Protocol::openai: error.update({{"type", type()}, {"param", or_null(param)}, {"code", or_null(code)}}); break;
    case Protocol::anthropic:
      error["type"] = anthropic_type(status);
      return to_text({{"type", "error"}, {"error", error}});
    case Protocol::ollama: return to_text({{"error", error["message"]}});
    case Protocol::llama_server: error.update({{"type", llama_server_type(*this)}, {"code", status}}); break;
  }
  if (prompt_tokens > 0) error.update({{"n_prompt_tokens", prompt_tokens}, {"n_ctx", context}});  // As llama-server.
  return to_text({{"error", error}});
}

}  // namespace myna::server
