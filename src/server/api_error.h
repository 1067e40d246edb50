#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "core/error.h"

namespace myna::server {

// A failure as OpenAI's API reports it.
class ApiError : public Error {
 public:
  ApiError(int status, const std::string& message, std::string code = {}, std::string param = {})
      : Error(message), status(status), code(std::move(code)), param(std::move(param)) {}

  // An Error of no special kind is the client's fault, and any other exception the server's.
  static ApiError from(const std::exception_ptr& failure);
  static ApiError client_left() { return {499, "the client has left"}; }  // Only ever logged.

  std::string_view type() const;  // Such as "invalid_request_error".
  std::string json() const;       // {"error": {"message", "type", "param", "code"}}

  int status;
  std::string code;
  std::string param;  // The field at fault.
};

}  // namespace myna::server
