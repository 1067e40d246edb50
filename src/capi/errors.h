#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "myna.h"

namespace myna::capi {

// An exception that knows its status. It is no Error, so the layers below pass it on unchanged.
class Failure : public std::runtime_error {
 public:
  Failure(myna_status code, const std::string& message) : std::runtime_error(message), status(code) {}

  static Failure cancelled() { return {MYNA_ERROR_CANCELLED, "cancelled"}; }

  myna_status status;
};

template <class... Args>
void require_argument(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) throw Failure(MYNA_ERROR_ARGUMENT, fmt::format(format, std::forward<Args>(args)...));
}

// These two are for a catch block.
[[noreturn]] void rethrow_as(myna_status status);
myna_status report_exception() noexcept;

// Gives `status` to whatever `action` throws that has none of its own.
template <class Action>
decltype(auto) blaming(myna_status status, const Action& action) {
  try {
    return action();
  } catch (...) {
    rethrow_as(status);
  }
}

// The body of a function that returns a status.
template <class Action>
myna_status guarded(const Action& action) noexcept {
  try {
    action();
    return MYNA_OK;
  } catch (...) {
    return report_exception();
  }
}

// The body of one that also gives a pointer, which `make` returns.
template <class Result, class Make>
myna_status giving(Result** result, const Make& make) noexcept {
  return guarded([&] {
    require_argument(result != nullptr, "expected a place for the result, found NULL");
    *result = nullptr;
    *result = make();
  });
}

}  // namespace myna::capi
