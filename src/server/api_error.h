#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "core/error.h"
#include "server/protocol.h"

namespace myna::server {

// A failure in the terms of OpenAI's API, from which those of the other protocols follow.
class ApiError : public Error {
 public:
  ApiError(int status, const std::string& message, std::string code = {}, std::string param = {})
      : Error(message), status(status), code(std::move(code)), param(std::move(param)) {}

  // An Error of no special kind is the client's fault, and any other exception the server's.
  static ApiError from(const std::exception_ptr& failure);
  static ApiError client_left() { return {499, "the client has left"}; }  // Only ever logged.

  std::string_view type() const;  // OpenAI's, such as "invalid_request_error".

  // Clients look for their own server's words in order to shorten a conversation that is too long.
  std::string message(Protocol protocol) const;
  std::string json(Protocol protocol) const;  // The body of a response, or the last event of a stream.

  int status;
  std::string code;
  std::string param;  // The field at fault.

  // Of a prompt that is too long. It has 0 tokens if it was too long to count them.
  std::size_t prompt_tokens = 0;
  int context = 0;
};

}  // namespace myna::server
